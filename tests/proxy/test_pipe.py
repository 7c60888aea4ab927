import pytest

from inspector.proxy.pipe import Pipe
from tests.proxy.transports import Transport


def ends(near_half_closes=True, far_half_closes=True):
    near, far = Pipe(), Pipe()
    Transport(near, half_closes=near_half_closes)
    Transport(far, half_closes=far_half_closes)
    return near, far


def test_what_came_before_the_join_is_caught_up_with():
    near, far = ends()
    near.data_received(b"a")
    near.data_received(b"b")
    assert near.eof_received() is True
    near.pause_writing()
    near.resume_writing()
    far.data_received(b"c")
    far.connection_lost(None)
    near.join(far)
    assert (far.transport.written, far.transport.calls) == (b"ab", [])
    assert (near.transport.written, near.transport.calls) == (b"c", ["close"])


def test_a_tunnel_stays_half_open_until_both_have_ended():
    near, far = ends()
    near.eof_received()
    near.join(far)
    far.data_received(b"late")
    assert (far.transport.calls, near.transport.written) == (["eof"], b"late")
    assert far.eof_received() is False


@pytest.mark.parametrize(
    ("half_closes", "stays_open", "calls"),
    [((True, True), True, ["eof"]), ((False, True), False, ["eof"]), ((True, False), False, [])],
)
def test_tls_cannot_stay_half_open(half_closes, stays_open, calls):
    near, far = ends(*half_closes)
    near.join(far)
    assert (near.eof_received(), far.transport.calls) == (stays_open, calls)


def test_a_slow_end_holds_the_other_back_until_that_closes():
    near, far = ends()
    near.join(far)
    for _ in range(2):
        near.pause_writing()
        near.resume_writing()
        near.data_received(b"a")
        far.transport.close()
    assert (far.transport.calls, far.transport.written) == (
        ["pause", "resume"] + 2 * ["close"],
        b"a",
    )
    assert near.eof_received() is False


@pytest.mark.parametrize(("takes", "written"), [(True, b"b"), (False, b"ab")])
def test_only_the_first_bytes_may_be_diverted(takes, written):
    near, far = ends()
    near.divert = lambda _: takes
    near.join(far)
    near.data_received(b"a")
    near.data_received(b"b")
    assert far.transport.written == written
