// What the tests share: a provider on loopback, histories of known sizes, and the packed command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { conversation } from "ctxbench";

export const MODEL = "claude-sonnet-4-5";
export const SUMMARY =
  "## Goal\nThe user is porting a parser.\n\n## Progress\nThe lexer is done, and its tests pass.\n\n## Next\nPort the grammar.";
export const COMMAND = fileURLToPath(new URL("../node_modules/.bin/ctxbench", import.meta.url));

/** With a reserve of 4,000 and a ratio of 0.8, a history of 31 messages must be compacted, and one of 11 need not be. */
export const SMALL = { window: "32k", output_reserve: 4000, compact_ratio: "80%", summary_tokens: 1000 };

/** A history whose messages have 4,000 bytes each, which is about 1,000 tokens. */
export function history(length, name = "message") {
  return Array.from({ length }, (_, i) => ({ role: i % 2 ? "assistant" : "user", content: `${name} ${i} `.padEnd(4000, "the word ") }));
}

export function post(messages, settings = {}) {
  const body = JSON.stringify({ model: MODEL, max_tokens: 1000, messages, ...settings });
  return { method: "POST", headers: { "content-type": "application/json", "x-api-key": "dummy" }, body };
}

export const isSummary = (request) => /summar/i.test(JSON.stringify(JSON.parse(request.body).messages.at(-1)));

/** Answers as Anthropic's Messages does, and counts a token for every 4 bytes. */
export function answer(request, response) {
  const content = [{ type: "text", text: isSummary(request) ? SUMMARY : "ok" }];
  const usage = { input_tokens: Math.ceil(request.body.length / 4), output_tokens: 30 };
  response.writeHead(200, { "content-type": "application/json", "request-id": "abc" });
  response.end(JSON.stringify({ type: "message", role: "assistant", content, stop_reason: "end_turn", usage }));
}

export function refuse(response, status, message, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
}

/** Starts a provider for one test. It keeps the requests that it gets. */
export async function provider(t, handle = answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = { headers: incoming.headers, body: await text(incoming), closed: once(response, "close") };
    requests.push(request);
    handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;
  return { base, url: `${base}/v1/messages`, requests };
}

/** Starts a conversation for one test, and keeps its events. */
export async function start(t, options = {}) {
  const events = [];
  const chat = await conversation({ route: SMALL, onEvent: (event) => events.push(event), ...options });
  t.after(() => chat.close());
  return { chat, events };
}

/** Starts `ctxbench serve` for one test. */
export async function serve(t, ...args) {
  const child = spawn(COMMAND, ["serve", "--addr", "127.0.0.1:0", ...args], { stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => child.kill());
  let said = "";
  for await (const chunk of child.stderr.iterator({ destroyOnReturn: false })) {
    said += chunk;
    const [base] = said.match(/http:\S+(?=\s)/) ?? [];
    if (base) return { base, child };
  }
  throw new Error(`serve has ended: ${said}`);
}
