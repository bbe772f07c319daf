// Agents on each SDK adopt a policy, and must do as its replay does. EXAMPLES is the folder examples/agents.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { COMMAND, history, MODEL } from "./provider.js";

const POLICY = "guard-compaction";

function ctxbench(...args) {
  const env = { ...process.env, CTXBENCH_NO_INDEX: "1" };
  const { stdout, stderr } = spawnSync(COMMAND, [...args, "--format", "json"], { env, encoding: "utf8", maxBuffer: 1 << 26 });
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

/** A synthetic log in pi's format: 60 turns of 2,000 tokens, five seconds apart, which outgrow a window of 64,000 twice. */
function log(model) {
  const at = (i) => new Date(Date.UTC(2026, 0, 1) + 2500 * i).toISOString();
  const messages = history(120).map(({ role, content }, i) => {
    const usage = { input: 0, cacheRead: 1000 * (i - 1), cacheWrite: 2000, output: 1000 };
    const message = { role, content: [{ type: "text", text: content }], ...(i % 2 && { model, stopReason: "stop", usage }) };
    return { type: "message", timestamp: at(i), message };
  });
  return [{ type: "session", id: "a", cwd: "/app", timestamp: at(0) }, ...messages].map((line) => `${JSON.stringify(line)}\n`).join("");
}

for (const [driver, route] of [
  ["anthropic-sdk/drive", MODEL],
  ["openai-sdk/drive", "gpt-4o"],
  ["ai-sdk/drive-policy", MODEL],
]) {
  const agent = ["--agent", `agent="${join(process.env.EXAMPLES, driver)}" ${POLICY}`, "--route", route, "--window", "64k"];

  test(`${driver} passes the audit`, () => {
    const [{ checks }] = ctxbench("audit", ...agent).results;
    assert.deepEqual(
      checks.filter(({ result }) => result === "fail"),
      [],
    );
    assert.equal(checks.find(({ name }) => name === "three-compactions").result, "pass");
  });

  test(`${driver} scores as its policy's replay does`, (t) => {
    const dir = mkdtempSync(join(tmpdir(), "logs"));
    t.after(() => rmSync(dir, { recursive: true }));
    writeFileSync(join(dir, "a.jsonl"), log(route));
    const { results } = ctxbench("run", dir, ...agent, "--policy", POLICY);
    const [real, replayed] = ["agent", POLICY].map((name) => results.find(({ policy }) => policy === name));
    t.diagnostic(`$${real.cost_usd} against $${replayed.cost_usd}`);
    assert.ok(replayed.compactions >= 2);
    assert.deepEqual([real.served, real.overflows, real.compactions], [60, 0, replayed.compactions]);
    assert.ok(Math.abs(real.cost_usd / replayed.cost_usd - 1) < 0.01);
  });
}
