"""One request from each official Python SDK, set up as its user would.

usage: clients.py CLIENT[=BASE_URL]...
"""

import asyncio
import socket
import sys

from dotenv import find_dotenv, load_dotenv

MESSAGES = [{"role": "user", "content": "Hi"}]


def only_loopback(host, *rest, lookup=socket.getaddrinfo, **options):
    assert host in ("127.0.0.1", b"127.0.0.1", "localhost"), f"{host} would be reached for real"
    return lookup(host, *rest, **options)


def openai(base_url):
    from openai import OpenAI

    client = OpenAI(base_url=base_url, max_retries=0)
    client.chat.completions.create(model="gpt-5", messages=MESSAGES)


def anthropic(base_url):
    from anthropic import Anthropic

    client = Anthropic(base_url=base_url, max_retries=0)
    client.messages.create(model="claude-haiku-5-5", max_tokens=9, messages=MESSAGES)


def gemini(base_url, **options):
    from google import genai

    with genai.Client(http_options=base_url and {"base_url": base_url}, **options) as client:
        client.models.generate_content(model="gemini-3-flash", contents="Hi")


def vertex(_base_url):
    from google.oauth2.credentials import Credentials

    gemini(None, credentials=Credentials("cloud-token-1"), project="p-1", location="us-east5")


def live(_base_url):
    from google import genai

    async def connect():
        async with genai.Client().aio.live.connect(model="gemini-live"):
            pass

    try:
        asyncio.run(connect())
    except Exception as problem:  # The mock answers the upgrade with a 200.
        print(problem)


if __name__ == "__main__":
    socket.getaddrinfo = only_loopback
    load_dotenv(find_dotenv(usecwd=True))
    for name, _, url in (argument.partition("=") for argument in sys.argv[1:]):
        globals()[name](url or None)
