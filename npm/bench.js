// Measures the CPU time that the library takes to load, and that it adds to a call on 1 MB, beside Anthropic's SDK alone.
// Run it where both are installed. The provider is a function, so that only the client's work is counted.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const [LOADS, CALLS] = [5, 60];

/** Milliseconds of CPU on all threads, which include the compiler's and the collector's. */
async function cpuOf(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

const loads = {
  sdk: async () => new (require("@anthropic-ai/sdk").Anthropic)({ apiKey: "dummy" }),
  ctxbench: async () => (await import("ctxbench")).conversation(),
};

/** Each call resends a history of 1 MB, and adds a turn to it. */
async function calls(withPolicy, count) {
  const messages = Array.from({ length: 251 }, (_, i) => ({
    role: i % 2 ? "assistant" : "user",
    content: `${i} `.padEnd(4000, 'if (name === "é") {\n\treturn 1;\n}\n'),
  }));
  const provider = async (_, { body }) => {
    const usage = { input_tokens: Math.round(body.length / 4), output_tokens: 1 };
    // A real fetch encodes a text, which the library has done already.
    await new Response(body).arrayBuffer();
    return Response.json({ type: "message", content: [{ type: "text", text: "ok" }], stop_reason: "end_turn", usage });
  };
  const fetch = withPolicy ? (await (await import("ctxbench")).conversation({ route: { window: "1m" }, fetch: provider })).fetch : provider;
  const client = new (require("@anthropic-ai/sdk").Anthropic)({ apiKey: "dummy", fetch });
  const times = [];
  for (let i = 0; i < count; i++) {
    times.push(await cpuOf(() => client.messages.create({ model: "claude-sonnet-4-6", max_tokens: 1000, messages })));
    messages.push({ role: "assistant", content: "ok" }, { role: "user", content: `go on ${i}` });
  }
  return times;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const inNewProcess = (...args) => JSON.parse(execFileSync(process.execPath, [process.argv[1], ...args]));

const [job, subject] = process.argv.slice(2);
if (job) {
  const withPolicy = subject === "ctxbench";
  const times = job === "load" ? await cpuOf(loads[subject]) : [...(await calls(withPolicy, CALLS)), ...(await calls(withPolicy, 1))];
  console.log(JSON.stringify(times));
} else {
  for (const subject of Object.keys(loads)) {
    const load = median(Array.from({ length: LOADS }, () => inNewProcess("load", subject)));
    const [first, ...later] = inNewProcess("calls", subject);
    const another = later.pop();
    const mean = later.reduce((sum, time) => sum + time) / later.length;
    const figures = Object.entries({
      load,
      "first call": first,
      "first of another conversation": another,
      "median of the later": median(later),
      "their mean": mean,
    });
    console.log(`${subject}: ${figures.map(([name, time]) => `${name} ${time.toFixed(0)} ms`).join(", ")}`);
  }
}
