/** @import { Call, Invoke, Sent } from "./bridge.js" */
import { refusal } from "./errors.js";
import { newId } from "./runtime.js";

const BODILESS = [204, 205, 304];

/**
 * @typedef {object} Host What a call needs of its conversation.
 * @property {Invoke} invoke
 * @property {number} conversation
 * @property {typeof fetch} next
 * @property {Set<(reason: unknown) => Promise<unknown>>} calls A function that aborts each call under way.
 */

/**
 * Makes one fetch of the agent's.
 * @param {Host} host
 * @param {RequestInfo | URL} input
 * @param {RequestInit} [init]
 * @returns {Promise<Response>}
 */
export async function call(host, input, init) {
  const { invoke, calls, next } = host;
  const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
  signal?.throwIfAborted();
  const request = describe(host, input, init);
  const id = newId();

  /** @type {Promise<unknown> | undefined} */
  let ended;
  const end = () => {
    signal?.removeEventListener("abort", onAbort);
    calls.delete(abort);
    ended ??= invoke("end", id).catch(() => {}); // it can only fail with the runtime, which the call itself reports
    return ended;
  };
  /** @type {(reason: unknown) => void} */
  let fail;
  /** @param {unknown} reason */
  const abort = (reason) => {
    fail(reason);
    return end();
  };
  const onAbort = () => abort(signal?.reason);
  signal?.addEventListener("abort", onAbort);
  calls.add(abort);

  return new Promise((resolve, reject) => {
    fail = reject;
    invoke("call", id, request)
      .then((head) => {
        if (ended) return;
        if (!head || head.failure || BODILESS.includes(head.status)) {
          end();
          if (!head) return resolve(next(input, init));
          return resolve(head.failure ? refusal(head, head.failure) : new Response(null, head));
        }
        const body = new ReadableStream({
          start(controller) {
            fail = (reason) => controller.error(reason);
          },
          async pull(controller) {
            const chunk = await invoke("read", id).catch(abort);
            if (ended) return;
            if (chunk) return controller.enqueue(chunk);
            await end();
            controller.close();
          },
          cancel: async () => void (await end()),
        });
        resolve(Object.defineProperty(new Response(body, head), "url", { value: request.url }));
      })
      .catch((error) => {
        reject(error);
        end();
      });
  });
}

/**
 * Describes a request to Go. Its body is read only if Go asks, so that an upload passes untouched.
 * @param {Host} host
 * @param {RequestInfo | URL} input
 * @param {RequestInit} [init]
 * @returns {Call}
 */
function describe({ conversation, next }, input, init) {
  const given = input instanceof Request ? input : undefined;
  let bytes = typeof init?.body === "string" ? Buffer.from(init.body) : undefined;
  let unread = true;
  // Go holds the functions below until its next collection, so they must not hold the body, which is large.
  let body = init?.body ?? given?.body;
  const { body: _, signal: __, ...settings } = init ?? {};
  return {
    conversation,
    method: (init?.method ?? given?.method ?? "GET").toUpperCase(),
    url: given?.url ?? String(input),
    headers: [...new Headers(init?.headers ?? given?.headers)],
    size: bytes?.length ?? 0,
    async read() {
      const all = unread ? (bytes ?? new Uint8Array(await new Response(body).arrayBuffer())) : undefined;
      [unread, bytes, body] = [false, undefined, undefined];
      return all;
    },
    send: (headers, body) => send((signal) => next(input, { ...settings, headers: new Headers(headers), body, signal })),
  };
}

/**
 * Makes one request for Go, which may be the agent's, a summary or a renewal.
 * @param {(signal: AbortSignal) => Promise<Response>} start
 * @returns {Sent}
 */
function send(start) {
  const controller = new AbortController();
  const { signal } = controller;
  /** @type {ReadableStreamDefaultReader<Uint8Array> | undefined} */
  let reader;
  let done = false;
  return {
    // The agent's fetch may ignore the signal, and Go must not wait for it then.
    head: new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => {
        reject(signal.reason);
        reader?.cancel().catch(() => {}); // it has failed already, if fetch heeds the signal
      });
      Promise.resolve(signal)
        .then(start)
        .then(({ status, statusText, headers, body }) => {
          reader = body?.getReader();
          // fetch has undone the encoding, and a stream may lose its chunk of usage.
          resolve({ status, statusText, headers: [...headers].filter(([name]) => !/^content-(encoding|length)$/.test(name)) });
        })
        .catch(reject);
    }),
    async read() {
      const chunk = (await reader?.read())?.value;
      signal.throwIfAborted();
      done = chunk === undefined;
      return chunk;
    },
    abort: () => queueMicrotask(() => done || controller.abort()),
  };
}
