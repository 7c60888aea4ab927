"""One tool loop on the client that is named: `other_clients.py CLIENT plain|stream`.

Each has nothing but its default host, and prints the calls that it ran and the answer.
"""

import json
import sys

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTION = {"name": "weather", "description": "Looks it up.", "parameters": SCHEMA}
PROMPT = "Weather in Oslo?"


def weather(city: str) -> str:
    """Looks it up."""
    print("ran", city)
    return "mild"


def boto3_loop(stream):
    import boto3

    client = boto3.client("bedrock-runtime", region_name="eu-west-1")
    spec = {"name": "weather", "description": "Looks it up.", "inputSchema": {"json": SCHEMA}}
    messages = [{"role": "user", "content": [{"text": PROMPT}]}]
    request = {
        "modelId": CLAUDE,
        "messages": messages,
        "toolConfig": {"tools": [{"toolSpec": spec}]},
    }
    while True:
        if stream:
            call, text = None, ""
            for event in client.converse_stream(**request)["stream"]:
                call = event.get("contentBlockStart", {}).get("start", {}).get("toolUse", call)
                delta = event.get("contentBlockDelta", {}).get("delta", {})
                text += delta.get("text") or delta.get("toolUse", {}).get("input", "")
            block = {"toolUse": call | {"input": json.loads(text)}} if call else {"text": text}
        else:
            [block] = client.converse(**request)["output"]["message"]["content"]
        if (call := block.get("toolUse")) is None:
            return block["text"]
        result = {"toolUseId": call["toolUseId"], "content": [{"text": weather(**call["input"])}]}
        messages.append({"role": "assistant", "content": [block]})
        messages.append({"role": "user", "content": [{"toolResult": result}]})


def anthropic_bedrock_loop(stream):
    from anthropic import AnthropicBedrock

    client, messages = (
        AnthropicBedrock(aws_region="eu-west-1"),
        [{"role": "user", "content": PROMPT}],
    )
    tools = [{"name": "weather", "description": "Looks it up.", "input_schema": SCHEMA}]
    request = {"model": CLAUDE, "max_tokens": 99, "messages": messages, "tools": tools}
    while True:
        if stream:
            with client.messages.stream(**request) as events:
                [block] = events.get_final_message().content
        else:
            [block] = client.messages.create(**request).content
        if block.type == "text":
            return block.text
        result = {"type": "tool_result", "tool_use_id": block.id, "content": weather(**block.input)}
        messages += [
            {"role": "assistant", "content": [block]},
            {"role": "user", "content": [result]},
        ]


def tool_runner_loop(stream):
    from anthropic import Anthropic, beta_tool

    runner = Anthropic().beta.messages.tool_runner(
        model="claude-opus-5",
        max_tokens=99,
        tools=[beta_tool(weather)],
        messages=[{"role": "user", "content": PROMPT}],
        stream=stream,
    )
    return runner.until_done().content[0].text


def ollama_loop(stream):
    import ollama

    messages, tools = (
        [{"role": "user", "content": PROMPT}],
        [{"type": "function", "function": FUNCTION}],
    )
    while True:
        reply = ollama.chat("qwen3", messages, tools=tools, stream=stream)
        pieces = [each.message for each in (reply if stream else [reply])]
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        if not calls:
            return "".join(piece.content for piece in pieces)
        messages.append({"role": "assistant", "tool_calls": calls})
        result = weather(**calls[0].function.arguments)
        messages.append({"role": "tool", "tool_name": "weather", "content": result})


def cohere_loop(stream):
    import cohere

    client, messages = cohere.ClientV2(), [{"role": "user", "content": PROMPT}]
    tools = [{"type": "function", "function": FUNCTION}]
    request = {"model": "command-a-03-2025", "messages": messages, "tools": tools}
    while True:
        call, text = None, ""
        if not stream:
            message = client.chat(**request).message
            call = message.tool_calls[0] if message.tool_calls else None
            text = call.function.arguments if call else message.content[0].text
        for event in client.chat_stream(**request) if stream else ():
            if event.type == "tool-call-start":
                call = event.delta.message.tool_calls
            elif event.type == "tool-call-delta":
                text += event.delta.message.tool_calls.function.arguments
            elif event.type == "content-delta":
                text += event.delta.message.content.text
        if call is None:
            return text
        made = {
            "id": call.id,
            "type": "function",
            "function": {"name": "weather", "arguments": text},
        }
        messages.append({"role": "assistant", "tool_calls": [made]})
        messages.append(
            {"role": "tool", "tool_call_id": call.id, "content": weather(**json.loads(text))}
        )


if __name__ == "__main__":
    try:
        print(globals()[f"{sys.argv[1]}_loop"](sys.argv[2] == "stream"))
    except Exception as problem:
        sys.exit(repr(problem))
