import assert from "node:assert/strict";
import { createRequire } from "node:module";
import test from "node:test";
import { policyError } from "ctxbench";
import { history, MODEL, serve, start } from "./provider.js";

const require = createRequire(import.meta.url); // which finds the SDKs by NODE_PATH
const { Anthropic } = require("@anthropic-ai/sdk");
const { OpenAI } = require("openai");
const { createAnthropic } = require("@ai-sdk/anthropic");
const { streamText } = require("ai");

// Each streams a reply, and returns its text.
const sdks = {
  "Anthropic's Messages": (options, messages) =>
    new Anthropic(options).messages.stream({ model: "test", max_tokens: 1000, messages }).finalText(),
  "OpenAI's Chat Completions": (options, messages) =>
    new OpenAI(options).chat.completions.stream({ model: MODEL, messages }).finalContent(),
  "OpenAI's Responses": async (options, input) =>
    (await new OpenAI(options).responses.stream({ model: MODEL, input }).finalResponse()).output.at(-1).content[0].text,
  "the AI SDK": (options, messages) =>
    new Promise((resolve, reject) => {
      const model = createAnthropic(options)(MODEL);
      streamText({ model, messages, maxOutputTokens: 1000, onError: ({ error }) => reject(error) }).text.then(resolve, reject);
    }),
};

test("on the SDKs", async (t) => {
  const { base } = await serve(t, "--route", MODEL, "--window", "32k", "--count-by-length");
  const route = { model: MODEL, window: "32k", output_reserve: 4000 };
  for (const [name, ask] of Object.entries(sdks)) {
    await t.test(`${name} streams past the window`, async (t) => {
      const { chat, events } = await start(t, { route });
      const messages = [];
      for (const message of history(20, name)) {
        messages.push({ role: "user", content: message.content.repeat(2) }); // 2,000 tokens
        messages.push({ role: "assistant", content: await ask({ baseURL: base, apiKey: "dummy", fetch: chat.fetch }, messages) });
      }
      assert.ok(messages.every(({ content }) => content.length > 0));
      assert.deepEqual([...new Set(events.map(({ kind, reactive }) => `${kind} ${reactive}`))], ["compacted false"]);
    });

    await t.test(`${name} does not retry a stop, and keeps its details`, async (t) => {
      const { chat } = await start(t, { policy: "hard-guard", route });
      const fetch = t.mock.fn(chat.fetch);
      await assert.rejects(ask({ baseURL: base, apiKey: "dummy", fetch }, history(61)), (error) => {
        assert.match(error.message, /do not fit the window of 32,000/);
        return policyError(error).code === "context_limit";
      });
      assert.equal(fetch.mock.callCount(), 1);
    });
  }
  const stats = await (await fetch(`${base}/stats`)).json();
  assert.equal(stats.invalid_requests, 0);
});
