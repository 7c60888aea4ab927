// A streamed tool loop on OpenAI's Node SDK. Prints the same line as agent.py.
const OpenAI = require("openai");

const client = new OpenAI({ apiKey: "test", maxRetries: 0 });
const parameters = { type: "object", properties: { unit: { enum: ["c", "f"] } } };
const tools = [{ type: "function", function: { name: "get_weather", parameters } }];

async function main() {
  const messages = [{ role: "user", content: "Weather in Norway?" }];
  const calls = [];
  for (;;) {
    const message = await client.chat.completions.stream({ model: "gpt-5", messages, tools }).finalMessage();
    if (!message.tool_calls?.length) return { calls, answer: message.content };
    messages.push(message);
    for (const call of message.tool_calls) {
      calls.push(JSON.parse(call.function.arguments));
      messages.push({ role: "tool", tool_call_id: call.id, content: "Mild" });
    }
  }
}

main().then((outcome) => console.log(JSON.stringify(outcome)));
