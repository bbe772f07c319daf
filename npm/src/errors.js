/** @import { Details, Failure, Head } from "./bridge.js" */

// The SDKs retry whatever fetch throws, and hide it in an error of their own. So a refusal is a response,
// whose status says whether to retry. Its details are in a header, which every SDK keeps in its error.
const HEADER = "ctxbench-error";

export class PolicyError extends Error {
  /** @override */
  name = "PolicyError";

  /**
   * @param {Details} details
   * @param {ErrorOptions} [options]
   */
  constructor({ message, ...details }, options) {
    super(message, options);
    Object.assign(this, details);
    this.code = details.code;
  }
}

/** @param {Failure} failure */
export function errorOf({ details, ...options }) {
  return details.code === "thrown" ? options.cause : new PolicyError(details, options);
}

/**
 * @param {Head} head
 * @param {Failure} failure
 */
export function refusal({ status, headers }, { details }) {
  const message = "message" in details ? details.message : "";
  const response = Response.json(
    { type: "error", error: { type: details.code, code: details.code, message } },
    // A summary's stream can fail after a 200.
    { status: status < 400 ? 502 : status, headers: headers.filter(([name]) => !/^content-/i.test(name)) },
  );
  response.headers.set(HEADER, encodeURIComponent(JSON.stringify(details)));
  return response;
}

/** @type {typeof import("./types.js").policyError} */
export function policyError(error) {
  const seen = new Set();
  // The AI SDK has responseHeaders, and lastError once it has retried.
  for (let e = Object(error); !seen.has(e); e = Object(e.lastError ?? e.cause ?? e)) {
    seen.add(e);
    if (e instanceof PolicyError) return e;
    const details = e.headers?.get?.(HEADER) ?? e.headers?.[HEADER] ?? e.responseHeaders?.[HEADER];
    if (details) return new PolicyError(JSON.parse(decodeURIComponent(details)), { cause: error });
  }
  return undefined;
}
