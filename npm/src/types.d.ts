/** A count or a share as the config file takes it: `128000`, `"128k"`, `0.8` or `"80%"`. */
type Quantity = number | string;

/** A route, with the keys of the config file. These are the usual ones; docs/routes.md has all. */
export interface Route {
  /** Defaults to the model that each request names. */
  model?: string;
  window?: Quantity;
  input_cap?: Quantity;
  configured_window?: Quantity;
  output_reserve?: Quantity;
  compact_ratio?: Quantity;
  summary_tokens?: Quantity;
  [key: string]: unknown;
}

export interface Options {
  /** The spec that you measured. The default is `guard-compaction`. */
  policy?: string | undefined;
  /** Overrides the catalog. A string is the name of a model. */
  route?: Route | string | undefined;
  /** Is told of each event, once the reply has come or has begun. It may call `save`. */
  onEvent?: ((event: PolicyEvent) => unknown) | undefined;
  /** What `save` returned. */
  restore?: string | undefined;
  /** Is written the conversation's trace, which holds no text. A file's write stream will do. */
  trace?: { write(text: string): unknown } | undefined;
  /** Joins the parts of a trace across restarts. The default is a random UUID. */
  id?: string | undefined;
  /** Sends the requests. The default is the global `fetch`. */
  fetch?: typeof fetch | undefined;
}

export interface Conversation {
  readonly id: string;
  /** Applies the policy to each request for a reply, and passes any other on. Give it to an SDK. */
  readonly fetch: typeof fetch;
  /** Returns the state, to store beside the history. It waits for a call that is under way. */
  save(): Promise<string>;
  /**
   * Ends the upkeep of the cache, aborts what is under way and frees the memory. It rejects with the
   * first error of that upkeep, of `onEvent` or of `trace`, none of which fails a call.
   */
  close(): Promise<void>;
}

/** Something that a UI or a log can show. Sizes are the policy's estimates, in tokens. */
export interface PolicyEvent {
  kind:
    | "compacted"
    | "summary_failed"
    | "limit_learned"
    | "usage_doubted"
    | "truncated"
    | "images_shed"
    | "fold_undone"
    | "renewal_missed"
    | "stopped";
  /** The event as one line. */
  message: string;
  /** Whether it followed a rejection of this call. */
  reactive: boolean;
  /** What set it off, such as "ratio" or "overflow". */
  reason: string;
  before: number;
  after: number;
  window: number;
  /** `before / window`. */
  fill: number;
  /** Messages that left the prompt, or came back to it, and whether a summary stands for them. */
  folded: number;
  summarized: boolean;
  /** Tokens cut from tool results and arguments. */
  clipped: number;
  /** Images that were left out. */
  images: number;
}

export class PolicyError extends Error {
  private constructor();
  /**
   * - `context_limit`: the request cannot be made to fit. Show `notice`.
   * - `summary_failed`: it needs a summary, and none could be had. Nothing is lost: call again after `retryAfterMs`.
   * - `overflow`: the provider rejected it for its size, and recovery ran out.
   * - `invalid`: an option or a request cannot be used.
   * - `closed`: the conversation was closed.
   */
  readonly code: "context_limit" | "summary_failed" | "overflow" | "invalid" | "closed";
  /** With `context_limit`: what to tell the user, and the figures of the request that was not sent. */
  readonly notice?: string;
  readonly estimate?: number;
  readonly reserve?: number;
  readonly window?: number;
  /** With `summary_failed`: the pause that the summarizer asked for, or 0. */
  readonly retryAfterMs?: number;
}

/** Starts a conversation. Make one for each of your agent's, and close it at the end. */
export function conversation(options?: Options): Promise<Conversation>;

/** Finds the policy's error in what an SDK threw, or in a `Response`. It is undefined for any other error. */
export function policyError(error: unknown): PolicyError | undefined;
