"""Tool loops on the official SDKs, which find their provider as they do for any user.

usage: agent.py DIALECT[:stream][:async][:wrong-id]...   Prints one line of JSON a loop.
"""

import asyncio
import inspect
import json
import sys

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"type": "string", "enum": ["c", "f"]}},
    "required": ["city"],
}
TOOL = {"name": "get_weather", "description": "The forecast."}
PROMPT = "Weather in Norway?"
KEY = "sk-test-7f3Kq9Zr2Lm8Xw4Vb6Nc1Td5"


async def done(value):
    return await value if inspect.isawaitable(value) else value


async def each(stream):
    stream = await done(stream)
    return [item async for item in stream] if hasattr(stream, "__aiter__") else list(stream)


async def final(manager, method):
    if hasattr(manager, "__aenter__"):
        async with manager as stream:
            return await getattr(stream, method)()
    with manager as stream:
        return getattr(stream, method)()


class Loop:
    def __init__(self, flags):
        self.stream, self.is_async, self._wrong_id = (
            f in flags for f in ("stream", "async", "wrong-id")
        )
        self.calls = []

    def run(self, identifier, arguments):
        """The id to answer with, and the result."""
        self.calls.append(arguments)
        wrong = self._wrong_id and len(self.calls) == 3
        return "call_wrong" if wrong else identifier, f"Mild in {arguments['city']}"

    def openai(self):
        import openai

        return (openai.AsyncOpenAI if self.is_async else openai.OpenAI)(api_key=KEY, max_retries=0)

    def google(self):
        from google import genai

        self._client = genai.Client(api_key=KEY)
        return self._client.aio if self.is_async else self._client

    async def openai_chat(self):
        api, messages = self.openai().chat.completions, [{"role": "user", "content": PROMPT}]
        while True:
            request = {
                "model": "gpt-5",
                "messages": messages,
                "tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}],
            }
            reply = await (
                final(api.stream(**request), "get_final_completion")
                if self.stream
                else done(api.create(**request))
            )
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                identifier, result = self.run(call.id, json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": identifier, "content": result})

    async def openai_responses(self):
        api, items, previous = self.openai().responses, [{"role": "user", "content": PROMPT}], {}
        while True:
            request = {
                "model": "gpt-5",
                "input": items,
                "tools": [{"type": "function", **TOOL, "parameters": SCHEMA}],
                **previous,
            }
            reply = await (
                final(api.stream(**request), "get_final_response")
                if self.stream
                else done(api.create(**request))
            )
            answers = [
                self.run(item.call_id, json.loads(item.arguments))
                for item in reply.output
                if item.type == "function_call"
            ]
            if not answers:
                return reply.output_text
            items = [
                {"type": "function_call_output", "call_id": i, "output": result}
                for i, result in answers
            ]
            previous = {"previous_response_id": reply.id}

    async def anthropic(self):
        import anthropic

        api = (anthropic.AsyncAnthropic if self.is_async else anthropic.Anthropic)(
            api_key=KEY, max_retries=0
        ).messages
        messages = [{"role": "user", "content": PROMPT}]
        while True:
            request = {
                "model": "claude-haiku-5-5",
                "max_tokens": 500,
                "messages": messages,
                "tools": [{**TOOL, "input_schema": SCHEMA}],
            }
            reply = await (
                final(api.stream(**request), "get_final_message")
                if self.stream
                else done(api.create(**request))
            )
            answers = [
                self.run(block.id, block.input)
                for block in reply.content
                if block.type == "tool_use"
            ]
            if not answers:
                return reply.content[0].text
            results = [
                {"type": "tool_result", "tool_use_id": i, "content": result}
                for i, result in answers
            ]
            messages += [
                {"role": "assistant", "content": reply.content},
                {"role": "user", "content": results},
            ]

    async def gemini(self):
        api, contents = self.google().models, [{"role": "user", "parts": [{"text": PROMPT}]}]
        config = {
            "tools": [{"function_declarations": [{**TOOL, "parameters_json_schema": SCHEMA}]}]
        }
        while True:
            request = {"model": "gemini-3-flash-preview", "contents": contents, "config": config}
            chunks = (
                await each(api.generate_content_stream(**request))
                if self.stream
                else [await done(api.generate_content(**request))]
            )
            parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
            answers = [
                self.run(p.function_call.id, p.function_call.args) for p in parts if p.function_call
            ]
            if not answers:
                return "".join(part.text for part in parts)
            results = [
                {
                    "function_response": {
                        "id": i,
                        "name": TOOL["name"],
                        "response": {"result": result},
                    }
                }
                for i, result in answers
            ]
            contents += [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]

    async def gemini_interactions(self):
        api, items, previous = self.google().interactions, PROMPT, {}
        while True:
            request = {
                "model": "gemini-3-flash-preview",
                "input": items,
                "tools": [{"type": "function", **TOOL, "parameters": SCHEMA}],
                **previous,
            }
            if self.stream:
                identifier, calls, text = _fold_interaction(
                    await each(api.create(**request, stream=True))
                )
            else:
                reply = await done(api.create(**request))
                identifier, text = reply.id, reply.output_text
                calls = [
                    (step.id, step.arguments)
                    for step in reply.steps
                    if step.type == "function_call"
                ]
            if not calls:
                return text
            answers = [self.run(*call) for call in calls]
            items = [
                {"type": "function_result", "call_id": i, "name": TOOL["name"], "result": result}
                for i, result in answers
            ]
            previous = {"previous_interaction_id": identifier}


def _fold_interaction(events):
    calls, text = {}, ""
    for event in events:
        if event.event_type == "step.start" and event.step.type == "function_call":
            calls[event.index] = [event.step.id, ""]
        elif event.event_type == "step.delta" and event.delta.type == "arguments_delta":
            calls[event.index][1] += event.delta.arguments
        elif event.event_type == "step.delta":
            text += event.delta.text
    return events[-1].interaction.id, [(i, json.loads(raw)) for i, raw in calls.values()], text


async def main(specs):
    for spec in specs:
        name, *flags = spec.split(":")
        loop = Loop(flags)
        answer = await getattr(loop, name.replace("-", "_"))()
        print(json.dumps({"calls": loop.calls, "answer": answer}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
