// One request from OpenAI's Node SDK and from the Vercel AI SDK's providers.
// usage: clients.cjs CLIENT[=BASE_URL]...
const dns = require("node:dns");
const fs = require("node:fs");

const lookup = dns.lookup;
dns.lookup = (host, ...rest) => {
  if (!["localhost", "127.0.0.1"].includes(host)) throw new Error(`${host} would be reached for real`);
  return lookup(host, ...rest);
};
// Unrecorded, Node needs this to reach the mock that stands for the internet.
if (!process.env.INSPECTOR_RUN) require("node:http").setGlobalProxyFromEnv();
if (fs.existsSync(".env")) process.loadEnvFile();

const generate = (model) => require("ai").generateText({ model, prompt: "Hi", maxRetries: 0 });
const messages = [{ role: "user", content: "Hi" }];
const clients = {
  openai: (baseURL) => new (require("openai"))({ baseURL, maxRetries: 0 }).chat.completions.create({ model: "gpt-5", messages }),
  "ai-openai": (baseURL) => generate(require("@ai-sdk/openai").createOpenAI({ baseURL }).chat("gpt-5")),
  "ai-anthropic": (baseURL) => generate(require("@ai-sdk/anthropic").createAnthropic({ baseURL })("claude-haiku-5-5")),
  // As SDKs on node-fetch do: `http` with an agent of their own.
  agent: (baseURL = process.env.OPENAI_BASE_URL || "https://api.openai.com/v1") =>
    new Promise((resolve, reject) => {
      const module = require(new URL(baseURL).protocol.slice(0, -1));
      const options = { method: "POST", agent: new module.Agent() };
      module
        .request(`${baseURL}/chat/completions`, options, (reply) => reply.resume().on("end", resolve))
        .on("error", reject)
        .end(JSON.stringify({ model: "gpt-5", messages }));
    }),
};

(async () => {
  for (const [name, baseURL] of process.argv.slice(2).map((argument) => argument.split("="))) {
    await clients[name](baseURL);
  }
})();
