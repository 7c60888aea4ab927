"""`stats` on scripted transcripts in Claude Code's form, beside ccusage."""

import json
import os
import subprocess
import uuid
from datetime import UTC, datetime

from tests.benchmarks.measure import INSPECTOR, row, run, table
from tests.benchmarks.workloads import Script

_MODELS = ("claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101", "claude-haiku-4-5-20251001")
_TOOLS = ("Bash", "Read", "Edit", "Grep", "Write", "mcp__desk__lookup")


def _records(script, texts, session, turns, clock, **common):
    """A reply is logged block by block, and only its last record has the whole output count."""
    chance, parent, cached = script.chance, None, 0
    model = chance.choice(_MODELS)

    def record(kind, message, **fields):
        nonlocal parent, clock
        clock += chance.uniform(0.2, 9)
        time = datetime.fromtimestamp(clock, UTC).isoformat(timespec="milliseconds")
        own = {"parentUuid": parent, **common, "userType": "external", "cwd": "/home/dev/shop"}
        parent = str(uuid.UUID(int=chance.getrandbits(128)))
        own |= {"sessionId": session, "version": "2.1.358", "gitBranch": "main", "type": kind}
        own |= {"message": message, "uuid": parent, "timestamp": time.replace("+00:00", "Z")}
        return json.dumps(own | fields, separators=(",", ":")) + "\n"

    yield record("user", {"role": "user", "content": script.prose(30)})
    for _ in range(turns):
        name, written = f"{chance.getrandbits(96):024x}", chance.randint(200, 3000)
        usage = {"input_tokens": 4, "cache_creation_input_tokens": written}
        usage |= {"cache_read_input_tokens": cached, "service_tier": "standard"}
        call = {"type": "tool_use", "id": "toolu_" + name, "name": chance.choice(_TOOLS)}
        blocks = (
            {"type": "text", "text": script.prose(20)},
            call | {"input": {"q": script.prose(6)}},
        )
        for block, output in zip(blocks, (2, chance.randint(30, 600)), strict=True):
            reply = {"id": "msg_" + name, "type": "message", "role": "assistant", "model": model}
            reply |= {"content": [block], "usage": usage | {"output_tokens": output}}
            yield record("assistant", reply, requestId="req_" + name)
        cached, text = cached + written, chance.choice(texts)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
        content = [result | {"is_error": chance.random() < 0.05}]
        yield record("user", {"role": "user", "content": content}, toolUseResult={"stdout": text})


def write_transcripts(folder, count, seed):
    """One session in ten has a sub-agent, and one in twenty resumes the one before it."""
    script = Script("anthropic", seed)
    chance, earlier = script.chance, ""
    texts = [script.prose(int(chance.expovariate(1 / 290)) + 1) for _ in range(400)]
    for number in range(count):
        session, clock = str(uuid.UUID(int=chance.getrandbits(128))), 1.79e9 + number * 2600
        path = folder / "projects" / f"-home-dev-{number // 100}" / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        own = "".join(
            _records(script, texts, session, chance.randint(5, 70), clock, isSidechain=False)
        )
        path.write_text((earlier if number % 20 == 19 else "") + own)
        earlier = own
        if number % 10 == 3:
            side = path.with_suffix("") / "subagents" / "agent-a1.jsonl"
            side.parent.mkdir(parents=True)
            lines = _records(script, texts, session, 8, clock + 20, isSidechain=True, agentId="a1")
            side.write_text("".join(lines))


def _totals(*command):
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["totals"]


def stats(folder, seed):
    ccusage = os.environ.get("CCUSAGE")
    table("Transcripts", "Turns", "stats", "stats, CSV", "ccusage", "Same tokens")
    for count in (200, 2000):
        write_transcripts(home := folder / f"claude-{count}", count, seed)
        size = sum(path.stat().st_size for path in home.rglob("*.jsonl"))
        own = INSPECTOR, "stats", home / "projects", "--format"
        totals, peer, is_same = _totals(*own, "json"), "-", "-"
        if ccusage:
            os.environ["CLAUDE_CONFIG_DIR"] = str(home)
            command = ccusage, "claude", "daily", "--offline", "--json"
            theirs, peer = _totals(*command), run(*command, repeat=5)
            ours = (
                "uncached_input_tokens",
                "cache_read_tokens",
                "cache_write_tokens",
                "output_tokens",
            )
            names = "inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens"
            is_same = [totals[name] for name in ours] == [theirs[name] for name in names]
        costs = run(*own, "json", repeat=5), run(*own, "csv")
        row(f"{count:,}, {size / 1e6:.0f} MB", f"{totals['turns']:,}", *costs, peer, is_same)
