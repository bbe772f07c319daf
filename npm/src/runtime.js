/** @import { Invoke, Scope } from "./bridge.js" */
import { readFile } from "node:fs/promises";
import { errorOf } from "./errors.js";
import { defineGo } from "./wasm_exec.js";

/** @type {Promise<Invoke> | undefined} */
let running;
let lastId = 0;

export const newId = () => ++lastId;

/** Starts the WebAssembly that all conversations share, unless it is running. */
export function runtime() {
  running ??= start().catch((error) => {
    running = undefined;
    throw error;
  });
  return running;
}

/** @returns {Promise<Invoke>} */
async function start() {
  // Go gets these globals and no others, so it can reach neither files nor the network, and it adds none to the real ones.
  /** @type {Scope} */
  const scope = { Array, Date, Object, String, TextDecoder, TextEncoder, Uint8Array, crypto, performance };
  // Go nearly always has a timer set. Only work that somebody awaits may keep the process alive, which `awaited` sees to.
  const go = new (defineGo(scope, (run, delay) => setTimeout(run, delay).unref()))();
  const { instance } = await WebAssembly.instantiate(await readFile(new URL("ctxbench.wasm", import.meta.url)), go.importObject);
  const awaited = setInterval(() => {}, 2 ** 30).unref();

  /** @type {Set<(error: unknown) => void>} */
  const pending = new Set();
  /** @param {unknown} cause */
  const exited = (cause) => {
    running = undefined;
    clearInterval(awaited);
    for (const reject of pending) reject(new Error("ctxbench's WebAssembly has exited", { cause }));
  };
  go.run(instance).then(exited, exited);
  const { exports } = scope;
  if (!exports) throw new Error("ctxbench's WebAssembly did not start");

  return (name, id, argument) =>
    new Promise((resolve, reject) => {
      pending.add(reject);
      awaited.ref();
      exports[name](id, argument, (value, failure) => {
        pending.delete(reject);
        if (pending.size === 0) awaited.unref();
        if (failure) reject(errorOf(failure));
        else resolve(value);
      });
    });
}
