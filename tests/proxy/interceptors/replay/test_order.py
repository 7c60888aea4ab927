import asyncio

from inspector.proxy.interceptors.replay import order
from inspector.rules.session import Session
from tests.rules.wire import anthropic, exchanges


def answered(*numbers):
    """Turns start at 0, 1 and 2 seconds, and end in the order 2, 1, 3."""
    recorded = exchanges(*(anthropic(duration=seconds) for seconds in (1.002, 0.001, 0.001)))
    keeper, done = order.RecordedOrder(Session.of(recorded).turns), []

    async def ask(number):
        await keeper.wait_for_turn(number)
        done.append(number)

    async def run():
        await asyncio.gather(*map(ask, numbers))

    asyncio.run(run())
    return done


def test_replies_keep_their_recorded_order():
    assert answered(1, 3, 2) == [2, 1, 3]


def test_a_turn_that_never_comes_holds_up_nothing_for_ever(monkeypatch):
    monkeypatch.setattr(order, "_SPARE_SECONDS", 0)
    assert answered(1, 3, 9) == [9, 1, 3]
