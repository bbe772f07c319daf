// build.sh writes wasm_exec.js: the Go toolchain's file of that name, inside this function.
import type { Scope } from "./bridge.js";

/** Returns Go's runtime, which sees `globals` in place of the real ones. */
export function defineGo(
  globals: Scope,
  setTimeout: (run: () => void, delay: number) => unknown,
): new () => { importObject: WebAssembly.Imports; run(instance: WebAssembly.Instance): Promise<void> };
