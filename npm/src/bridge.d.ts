// What passes between JavaScript and ../wasm.
import type { PolicyError, PolicyEvent } from "./types.js";

export type Pairs = [string, string][];
export type Details = Omit<PolicyError, "name" | "stack" | "cause">;

export interface Failure {
  /** The code `thrown` says that the cause is all there is to it. */
  details: Details | { code: "thrown" };
  cause?: unknown;
}

export interface Settings {
  id: string;
  policy: string | undefined;
  /** As JSON. */
  route: string;
  restore: string | undefined;
  onEvent(event: PolicyEvent): void;
  trace: ((bytes: Uint8Array) => void) | undefined;
}

export interface Source {
  /** Promises the next bytes, or undefined at the end. */
  read(): Promise<Uint8Array | undefined>;
}

export interface Head {
  status: number;
  statusText: string;
  headers: Pairs;
  /** Is set if the policy refuses the call. The head then says whether to try again. */
  failure?: Failure;
}

export interface Sent extends Source {
  head: Promise<Head>;
  abort(): void;
}

export interface Call extends Source {
  conversation: number;
  method: string;
  url: string;
  headers: Pairs;
  /** The body's bytes, or 0 if that is not known. */
  size: number;
  send(headers: Pairs, body: Uint8Array<ArrayBuffer>): Sent;
}

/** The argument and the result of each function. Each also takes the id of a conversation or of a call. */
export interface Exports {
  open: [Settings, null];
  save: [undefined, string];
  close: [undefined, null];
  /** The result is null if the request is none for a reply. */
  call: [Call, Head | null];
  read: [undefined, Uint8Array | null];
  end: [undefined, null];
  heapBytes: [undefined, number];
}

export type Invoke = <Name extends keyof Exports>(name: Name, id: number, argument?: Exports[Name][0]) => Promise<Exports[Name][1]>;

export interface Scope {
  [global: string]: unknown;
  exports?: Record<keyof Exports, (id: number, argument: unknown, done: (value: never, failure?: Failure) => void) => void>;
}
