import { call } from "./call.js";
import { PolicyError, policyError } from "./errors.js";
import { newId, runtime } from "./runtime.js";

export { PolicyError, policyError };

/** @type {typeof import("./types.js").conversation} */
export async function conversation(options = {}) {
  checkOptions(options);
  const { policy, route = {}, onEvent, restore, trace, id = crypto.randomUUID() } = options;
  const next = options.fetch ?? globalThis.fetch;
  const invoke = await runtime();
  /** @type {import("./call.js").Host} */
  const host = { invoke, conversation: newId(), next, calls: new Set() };

  /** @type {{ error: unknown } | undefined} */
  let firstFault;
  /**
   * Runs the agent's code once Go has returned, and keeps what it throws for close.
   * @param {() => unknown} callback
   */
  const later = (callback) => {
    Promise.resolve()
      .then(callback)
      .catch((error) => {
        firstFault ??= { error };
      });
  };
  const decoder = new TextDecoder();
  await invoke("open", host.conversation, {
    id,
    policy,
    restore,
    route: JSON.stringify(typeof route === "string" ? { model: route } : route),
    onEvent: (event) => later(() => onEvent?.(event)),
    trace: trace && ((bytes) => later(() => trace.write(decoder.decode(bytes, { stream: true })))),
  });

  /** @type {Promise<void> | undefined} */
  let closing;
  const closed = () => new PolicyError({ code: "closed", message: "the conversation is closed" });
  async function close() {
    await Promise.all([...host.calls].map((abort) => abort(closed())));
    await invoke("close", host.conversation);
    if (firstFault) throw firstFault.error;
  }
  return {
    id,
    fetch: (input, init) => (closing ? Promise.reject(closed()) : call(host, input, init)),
    save: () => (closing ? Promise.reject(closed()) : invoke("save", host.conversation)),
    close: () => (closing ??= close()),
  };
}

/** @type {Record<keyof import("./types.js").Options, string[]>} */
const OPTION_TYPES = {
  policy: ["string"],
  route: ["object", "string"],
  onEvent: ["function"],
  restore: ["string"],
  trace: ["object"],
  id: ["string"],
  fetch: ["function"],
};

/**
 * A mistyped option would otherwise leave the default policy in force, unnoticed.
 * @param {object} options
 */
function checkOptions(options) {
  /** @param {string} message */
  const invalid = (message) => new PolicyError({ code: "invalid", message });
  if (typeof options !== "object") throw invalid('conversation takes an object, such as { policy: "adaptive" }');
  const known = new Map(Object.entries(OPTION_TYPES));
  for (const [name, value] of Object.entries(options)) {
    const types = known.get(name);
    if (!types) throw invalid(`unknown option "${name}": choose from ${[...known.keys()].join(", ")}`);
    if (value !== undefined && (value === null || !types.includes(typeof value))) {
      throw invalid(`the option ${name} must be of type ${types.join(" or ")}`);
    }
  }
}
