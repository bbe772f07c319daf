import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { conversation, PolicyError, policyError } from "ctxbench";
import { runtime } from "../node_modules/ctxbench/src/runtime.js";
import { answer, COMMAND, history, isSummary, MODEL, post, provider, refuse, SMALL, start } from "./provider.js";

const event = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
const OPENING =
  event({ type: "message_start", message: { usage: { input_tokens: 1000 } } }) +
  event({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "héllo 世界" } });
const ENDING =
  event({ type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 5 } }) + event({ type: "message_stop" });

/** Starts a streamed call, and reads until the provider waits. */
async function openStream(t, signal) {
  let upstream;
  const { url, requests } = await provider(t, (_, response) => {
    upstream = response.writeHead(200, { "content-type": "text/event-stream" });
    upstream.write(OPENING);
  });
  const { chat } = await start(t);
  const response = await chat.fetch(url, { ...post(history(1), { stream: true }), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let seen = ""; seen !== OPENING; ) seen += (await reader.read()).value;
  return { chat, reader, upstream, closed: requests[0].closed };
}

function runScript(script) {
  const options = { cwd: new URL(".", import.meta.url), encoding: "utf8", timeout: 60_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], options);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  return stdout.trim();
}

test("a request that fits passes byte for byte, however it is given", async (t) => {
  const { url, requests } = await provider(t);
  const { chat, events } = await start(t);
  const init = post([{ role: "user", content: "héllo 世界 🙂" }], { unknown_field: 1 });
  for (const args of [[url, init], [new Request(url, init)], [new URL(url), { ...init, body: Buffer.from(init.body) }]]) {
    const response = await chat.fetch(...args);
    assert.deepEqual([response.status, response.url, response.headers.get("request-id")], [200, url, "abc"]);
    assert.equal((await response.json()).content[0].text, "ok");
    assert.deepEqual([requests.at(-1).body, requests.at(-1).headers["x-api-key"]], [init.body, "dummy"]);
  }
  assert.deepEqual(events, []);
});

test("any other request goes to the agent's fetch as it came", async (t) => {
  const [reply, init] = [new Response("done"), { method: "POST", body: new FormData() }];
  const fetch = t.mock.fn(async () => reply);
  const { chat } = await start(t, { fetch });
  assert.equal(await chat.fetch("http://127.0.0.1/v1/files", init), reply);
  assert.equal(fetch.mock.calls[0].arguments[1], init);
});

test("a compressed reply is decoded once", async (t) => {
  const { url } = await provider(t, (_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync('{"id":"a"}')));
  const { chat } = await start(t);
  assert.deepEqual(await (await chat.fetch(url, post(history(1)))).json(), { id: "a" });
});

test("a long history is compacted, and an event says so before the reply", async (t) => {
  const { url, requests } = await provider(t);
  const { chat, events } = await start(t);
  await chat.fetch(url, post(history(31)));
  assert.deepEqual(requests.map(isSummary), [true, false]);
  assert.match(requests[1].body, /porting a parser.*message 30 /);
  assert.doesNotMatch(requests[1].body, /message 5 /);
  const [{ kind, reactive, summarized, window, before, after, message }] = events;
  assert.deepEqual([kind, reactive, summarized, window], ["compacted", false, true, 32_000]);
  assert.ok(before > 0.8 * 28_000 && after < before, message);
});

test("a stream is passed on as it comes", async (t) => {
  const { reader, upstream } = await openStream(t);
  upstream.end(ENDING);
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) rest += chunk.value;
  assert.equal(rest, ENDING);
});

test("a stream that breaks is an error", async (t) => {
  const { reader, upstream } = await openStream(t);
  upstream.destroy();
  await assert.rejects(reader.read(), TypeError);
});

test("an abort, a cancel or close ends a stream at the provider too", async (t) => {
  const controller = new AbortController();
  const aborted = await openStream(t, controller.signal);
  controller.abort();
  await assert.rejects(aborted.reader.read(), { name: "AbortError" });
  const cancelled = await openStream(t);
  await cancelled.reader.cancel();
  const closed = await openStream(t);
  await closed.chat.close();
  await assert.rejects(closed.reader.read(), { code: "closed" });
  await Promise.all([aborted.closed, cancelled.closed, closed.closed]);
});

test("an abort rejects with its reason, and the conversation goes on", async (t) => {
  const [controller, reason] = [new AbortController(), new Error("the user pressed Escape")];
  const { url, requests } = await provider(t, (...args) => (controller.signal.aborted ? answer(...args) : controller.abort(reason)));
  const { chat } = await start(t);
  const init = { ...post(history(1)), signal: controller.signal };
  await assert.rejects(chat.fetch(url, init), (error) => error === reason);
  await requests[0].closed;
  await assert.rejects(chat.fetch(url, init), (error) => error === reason);
  assert.equal((await chat.fetch(url, post(history(1)))).status, 200);
  assert.equal(requests.length, 2);
});

test("a summary outlasts an abort, and the next call uses it", async (t) => {
  const controller = new AbortController();
  let finishSummary;
  const { url, requests } = await provider(t, (request, response) => {
    if (controller.signal.aborted) return answer(request, response);
    finishSummary = () => answer(request, response);
    controller.abort();
  });
  const { chat } = await start(t);
  await assert.rejects(chat.fetch(url, { ...post(history(41)), signal: controller.signal }), { name: "AbortError" });
  finishSummary();
  await chat.fetch(url, post(history(41)));
  assert.equal(requests.filter((request) => request.body === requests[0].body).length, 1);
  assert.match(requests.at(-1).body, /porting a parser.*message 40 /);
});

test("a route may be a model's name, and one that cannot be is refused at the call", async (t) => {
  const { url } = await provider(t);
  const named = await start(t, { policy: "hard-guard", route: "gpt-4o" });
  assert.equal(policyError(await named.chat.fetch(url, post(history(201)))).window, 128_000);
  const wrong = await start(t, { route: { window: 1000, output_reserve: 2000 } });
  assert.equal(policyError(await wrong.chat.fetch(url, post(history(1)))).code, "invalid");
});

test("close does not wait for a fetch that ignores its signal", async (t) => {
  const fetches = new EventEmitter();
  const { chat } = await start(t, { fetch: () => new Promise(() => fetches.emit("begun")) });
  const rejected = assert.rejects(chat.fetch("http://127.0.0.1/v1/messages", post(history(1))), { code: "closed" });
  await once(fetches, "begun");
  await chat.close();
  await rejected;
  await assert.rejects(chat.save(), { code: "closed" });
});

test("the provider's and the network's errors come back as they were", async (t) => {
  const { url } = await provider(t, (_, response) => refuse(response, 429, "slow down", { "retry-after": "7" }));
  const response = await (await start(t)).chat.fetch(url, post(history(1)));
  assert.deepEqual([response.status, response.headers.get("retry-after"), policyError(response)], [429, "7", undefined]);
  assert.equal((await response.json()).error.message, "slow down");

  const down = new TypeError("fetch failed");
  const { chat } = await start(t, { fetch: () => Promise.reject(down) });
  await assert.rejects(chat.fetch(url, post(history(1))), (error) => error === down);
});

test("the policy's errors are typed", async (t) => {
  const { url, requests } = await provider(t, (_, response) => refuse(response, 400, "prompt is too long: 40000 tokens > 32000 maximum"));
  const stopped = await (await start(t, { policy: "hard-guard" })).chat.fetch(url, post(history(61)));
  const error = policyError(stopped);
  assert.ok(error instanceof PolicyError);
  assert.deepEqual([stopped.status, error.code, error.window, error.reserve, requests.length], [400, "context_limit", 32_000, 4000, 0]);
  assert.match(error.notice, /no longer fits/);

  const { chat } = await start(t, { policy: "none" });
  assert.equal(policyError(await chat.fetch(url, post(history(61)))).code, "overflow");
  const stored = await chat.fetch(url.replace("messages", "responses"), post([], { input: "hi", previous_response_id: "a" }));
  assert.equal(policyError(stored).code, "invalid");

  const busy = await provider(t, (_, response) => refuse(response, 429, "busy", { "retry-after": "600" }));
  const failed = await (await start(t)).chat.fetch(busy.url, post(history(41)));
  assert.deepEqual([policyError(failed).code, policyError(failed).retryAfterMs], ["summary_failed", 600_000]);
});

test("a mistyped option is refused at once", async () => {
  for (const [options, message] of [
    [{ polcy: "none" }, /unknown option "polcy"/],
    [{ policy: 5 }, /policy must be of type string/],
    [{ policy: "guard-compation" }, /guard-compation/],
    [{ route: { outputReserve: 1 } }, /did you mean "output_reserve"/],
    [{ route: { window: "lots" } }, /^window: /],
    [{ restore: "{" }, /./],
  ]) {
    await assert.rejects(conversation(options), { name: "PolicyError", code: "invalid", message });
  }
});

test("what onEvent throws fails no call, and comes out of close", async (t) => {
  const { url } = await provider(t);
  const chat = await conversation({ route: SMALL, onEvent: () => assert.fail("a bug of the agent's") });
  assert.equal((await chat.fetch(url, post(history(31)))).status, 200);
  await assert.rejects(chat.close(), /a bug of the agent's/);
});

test("a restored conversation needs no second summary", async (t) => {
  const { url, requests } = await provider(t);
  let saved;
  const first = await start(t, { onEvent: () => (saved = first.chat.save()) });
  await first.chat.fetch(url, post(history(31)));
  const second = await start(t, { restore: await saved });
  await second.chat.fetch(url, post(history(33)));
  assert.deepEqual(requests.map(isSummary), [true, false, false]);
  assert.match(requests[2].body, /porting a parser.*message 32 /);
});

test("a trace holds no text, and the command replays it", async (t) => {
  const { url } = await provider(t);
  let trace = "";
  const { chat } = await start(t, { trace: { write: (text) => (trace += text) } });
  for (const length of [1, 3, 5]) await chat.fetch(url, post(history(length, "secret")));
  await chat.close();
  assert.doesNotMatch(trace, /secret|dummy/);
  const dir = mkdtempSync(join(tmpdir(), "trace"));
  t.after(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, "a.jsonl"), trace);
  const table = execFileSync(COMMAND, ["run", dir, "--policy", "none", "--route", MODEL], { encoding: "utf8", stdio: "pipe" });
  assert.match(table, /^none +3 /m);
});

test("many conversations run at once, and keep apart", async (t) => {
  const waiting = [];
  const { url, requests } = await provider(t, (request, response) => {
    if (!isSummary(request)) return answer(request, response);
    waiting.push(() => answer(request, response));
    if (waiting.length === 20) for (const go of waiting.reverse()) go(); // so none may block another
  });
  const run = async (_, i) => {
    const { chat, events } = await start(t);
    const init = post(history(31, `chat${i}x`));
    await chat.fetch(url, { ...init, headers: { "x-api-key": `chat${i}x` } });
    assert.equal(events.length, 1);
  };
  await Promise.all(Array.from({ length: 20 }, run));
  assert.equal(requests.length, 40);
  for (const { body, headers } of requests) assert.deepEqual([...new Set(body.match(/chat\d+x/g))], [headers["x-api-key"]]);
});

test("a closed conversation frees its memory", async () => {
  const heapBytes = async () => (await runtime())("heapBytes", 0);
  const init = post(history(101)); // 400 kB
  const before = await heapBytes();
  const chats = await Promise.all(Array.from({ length: 20 }, () => conversation({ fetch: async () => Response.json({}) })));
  for (const chat of chats) await chat.fetch("http://127.0.0.1/v1/messages", init); // and nobody reads the reply
  assert.ok((await heapBytes()) - before > 20 * 400_000);
  for (const chat of chats) await chat.close();
  assert.ok((await heapBytes()) - before < 2 * 400_000);
});

// The script of an agent whose provider is a function, so that no socket keeps its process alive.
const AGENT = `
  import { conversation } from "ctxbench";
  import { history, post, SMALL, SUMMARY } from "./provider.js";
  const url = "http://127.0.0.1/v1/messages";
  const reply = (usage) => Response.json({ type: "message", content: [{ type: "text", text: SUMMARY }], stop_reason: "end_turn", usage });`;

test("renewals run while the process lives, and do not keep it alive", () => {
  const printed = runScript(`${AGENT}
    const alive = setInterval(() => {}, 1000);
    let sent = 0;
    const fetch = async () => {
      if (++sent === 2) clearInterval(alive);
      return reply({ input_tokens: 1, cache_read_input_tokens: 50_000, output_tokens: 1 });
    };
    const chat = await conversation({ policy: "guard-compaction:keep_warm=1h", route: { cache: { lifetime: "3s" } }, fetch });
    await (await chat.fetch(url, post(history(51), { cache_control: { type: "ephemeral" } }))).text();
    process.on("exit", () => console.log(sent));`);
  assert.equal(printed, "2");
});

test("a call that waits to ask again keeps the process alive", () => {
  const printed = runScript(`${AGENT}
    let sent = 0;
    const fetch = async () => (++sent === 1 ? new Response("{}", { status: 429, headers: { "retry-after": "1" } }) : reply({}));
    const chat = await conversation({ route: SMALL, fetch });
    console.log((await chat.fetch(url, post(history(31)))).status, sent);`);
  assert.equal(printed, "200 3");
});

test("no global is added", () => {
  const printed = runScript(`
    const before = new Set(Object.getOwnPropertyNames(globalThis));
    await (await import("ctxbench")).conversation();
    console.log(Object.getOwnPropertyNames(globalThis).filter((name) => !before.has(name)));`);
  assert.equal(printed, "[]");
});
