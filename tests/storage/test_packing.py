"""Replies are compressed in memory, and nothing that reads them may notice."""

import random

from inspector import api
from inspector.model.exchange import Exchange
from inspector.model.packing import Packed
from inspector.model.reply_packer import ReplyPacker, packed
from inspector.storage.writer import save_session
from tests.benchmarks.workloads import Script


def test_any_replies_come_back_whole_in_any_order():
    chance = random.Random(5)
    sizes = chance.choices((0, 1, 70, 3_000, 200_000), (3, 3, 9, 9, 1), k=400)
    replies = [chance.randbytes(size) for size in sizes]
    exchanges = packed(Exchange(received=reply) for reply in replies)
    assert {type(each.received) for each in exchanges[:300] if each.received} == {Packed}
    for index in chance.sample(range(400), 400):
        assert exchanges[index].response == replies[index]


def test_a_reply_is_packed_only_once_it_has_ended():
    packer, slow = ReplyPacker(), Exchange(received=b"so far", finished=False)

    def others_pass():
        for _ in range(100):
            packer.add(Exchange(received=b"other"))

    packer.add(slow)
    others_pass()
    assert slow.received == b"so far"
    slow.received, slow.finished = b"so far, and the rest", True
    others_pass()
    assert type(slow.received) is Packed and slow.response == b"so far, and the rest"


def test_a_loaded_session_holds_its_streams_in_a_fraction_of_their_size(tmp_path):
    recorded = list(Script("openai-responses").small_turns(300))
    loaded = api.load(save_session(recorded, tmp_path / "s")).exchanges
    assert [each.response for each in loaded] == [each.response for each in recorded]
    blocks = {each.received.block for each in loaded if type(each.received) is Packed}
    held = sum(len(block.compressed) for block in blocks)
    held += sum(len(each.received) for each in loaded if type(each.received) is bytes)
    assert held < sum(len(each.response) for each in recorded) / 5
