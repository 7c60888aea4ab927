"""Made-up secrets, and exchanges of literal bodies."""

import json

from inspector import api
from inspector.model.body import BodyPool
from inspector.model.exchange import Exchange

RANDOM = "Zk4Qm9Xw2Lp7Rt5Vb8Nc3Hd6Jf1Gs0Ya"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
KEY = f"sk-{RANDOM}"
CHAT = "https://api.openai.com/v1/chat/completions"
RESPONSES = "https://api.openai.com/v1/responses"
MESSAGES = "https://api.anthropic.com/v1/messages"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-x:streamGenerateContent"


def wire(body):
    return body if type(body) is bytes else json.dumps(body, separators=(",", ":")).encode()


def sse(*events):
    return b"".join(b"data: %s\n\n" % wire(event) for event in events)


def exchange(request=b"", reply=b"", url=CHAT, status=200, **fields):
    body = BodyPool().split(wire(request))
    return Exchange(url=url, request=body, received=wire(reply), status=status, **fields)


def sent(exchange):
    return json.loads(bytes(exchange.request))


def reopened(text, tmp_path):
    (path := tmp_path / "reopened").write_text(text, encoding="utf-8")
    return api.load(path)


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def unmarked(text):
    return text.replace("«", "").replace("»", "")


def marked(text, spans):
    """The text with «» around each span. A case that comes back as it was written has passed."""
    for start, end, *_ in sorted(set(spans), reverse=True):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return text
