// Measures the time that the library takes to load, and that it adds to a call, beside Anthropic's SDK alone: bench.js [MEGABYTES]
// Run it where both are installed. The provider is a function, so that only the client's work is counted.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const [LOADS, CALLS, CONVERSATIONS] = [5, 60, 9];
const [megabytes = "1", job, subject] = process.argv.slice(2);

/** Milliseconds elapsed, and of CPU on all threads. V8 optimizes the WebAssembly on other threads, for which no call waits. */
async function timeOf(work) {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { elapsed: performance.now() - start, cpu: (user + system) / 1000 };
}

const loads = {
  sdk: async () => new (require("@anthropic-ai/sdk").Anthropic)({ apiKey: "dummy" }),
  ctxbench: async () => (await import("ctxbench")).conversation(),
};

/** Each call resends the history, and adds a turn to it. */
async function calls(withPolicy, count) {
  const messages = Array.from({ length: 2 * Math.floor(125 * megabytes) + 1 }, (_, i) => ({
    role: i % 2 ? "assistant" : "user",
    content: `${i} `.padEnd(4000, 'if (name === "é") {\n\treturn 1;\n}\n'),
  }));
  const provider = async (_, { body }) => {
    const usage = { input_tokens: Math.round(body.length / 4), output_tokens: 1 };
    // A real fetch encodes a text, which the library has done already.
    await new Response(body).arrayBuffer();
    return Response.json({ type: "message", content: [{ type: "text", text: "ok" }], stop_reason: "end_turn", usage });
  };
  const chat = withPolicy ? await (await import("ctxbench")).conversation({ route: { window: "100m" }, fetch: provider }) : undefined;
  const client = new (require("@anthropic-ai/sdk").Anthropic)({ apiKey: "dummy", fetch: chat?.fetch ?? provider });
  const times = [];
  for (let i = 0; i < count; i++) {
    times.push(await timeOf(() => client.messages.create({ model: "claude-sonnet-4-6", max_tokens: 1000, messages })));
    messages.push({ role: "assistant", content: "ok" }, { role: "user", content: `go on ${i}` });
  }
  await chat?.close();
  return times;
}

const inNewProcess = (...args) => JSON.parse(execFileSync(process.execPath, [process.argv[1], megabytes, ...args]));
const median = (times, key) => times.map((time) => time[key]).toSorted((a, b) => a - b)[times.length >> 1];

if (job === "load") {
  console.log(JSON.stringify(await timeOf(loads[subject])));
} else if (job === "calls") {
  const [first, ...later] = await calls(subject === "ctxbench", CALLS);
  const others = [];
  while (others.length < CONVERSATIONS) others.push(...(await calls(subject === "ctxbench", 1)));
  console.log(JSON.stringify({ first, later, others, peak: process.resourceUsage().maxRSS / 1024 }));
} else {
  for (const subject of Object.keys(loads)) {
    const { first, later, others, peak } = inNewProcess("calls", subject);
    const rows = {
      loading: Array.from({ length: LOADS }, () => inNewProcess("load", subject)),
      "the process's first call": [first],
      "another conversation's first call": others,
      "a later call": later,
    };
    console.log(`${subject}, with ${peak.toFixed(0)} MB of memory at the peak. Medians:`);
    for (const [name, times] of Object.entries(rows)) {
      console.log(`  ${name}: ${median(times, "elapsed").toFixed(0)} ms elapsed, ${median(times, "cpu").toFixed(0)} ms of CPU`);
    }
  }
}
