// Times ctxbench beside its peers from npm, in one run, on scratch copies of the corpus.
// Usage, from the repository's root, with GNU time installed: node scripts/peers.mjs
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

const corpus = path.resolve("../shared/corpus");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "ctxbench-peers-"));
const at = (...names) => path.join(scratch, ...names);
const run = (command, ...args) => execFileSync(command, args, { encoding: "utf8", maxBuffer: 1 << 30 });
const logsOf = (agent) =>
  fs.readdirSync(path.join(corpus, agent)).filter((name) => name.endsWith(".jsonl"))
    .map((name) => fs.readFileSync(path.join(corpus, agent, name), "utf8"));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

// The do-it-yourself replay: pi's own estimate and cut, once a call, with no cache, cost or context misses.
async function piCallsPerSecond() {
  const pi = await import(pathToFileURL(at("node_modules/@earendil-works/pi-coding-agent/dist/core/compaction/compaction.js")));
  const sessions = logsOf("pi").map((log) => log.split("\n").flatMap((line) => {
    try { return [JSON.parse(line)]; } catch { return []; }
  }).filter((entry) => entry.type === "message"));
  const replay = () => {
    let calls = 0;
    for (const entries of sessions) {
      let start = 0, messages = [];
      entries.forEach((entry, i) => {
        if (entry.message.role === "assistant") {
          const { tokens } = pi.estimateContextTokens(messages);
          const cut = pi.findCutPoint(entries, start, i, 20000).firstKeptEntryIndex;
          if (tokens > 0.8 * 128000 && cut > start) [messages, start] = [messages.slice(cut - start), cut];
          calls++;
        }
        messages.push(entry.message);
      });
    }
    return calls;
  };
  return median(Array.from({ length: 15 }, () => {
    const begin = process.cpuUsage(), calls = replay(), { user, system } = process.cpuUsage(begin);
    return calls / ((user + system) / 1e6);
  }));
}

// The rate of a case of BenchmarkReplay on one core. CPU time keeps a busy machine out of it, and taking off a run of one leaves out the reading.
function replayCallsPerSecond(name) {
  const runs = 300;
  const measure = (times) => {
    const flags = ["-test.run", "^$", "-test.bench", `Replay/^pi$/^${name}$`, "-test.cpu", "1", "-test.benchtime", `${times}x`];
    const { status, stdout, stderr } = spawnSync("time", ["-f", "%U %S", at("bench.test"), ...flags], { encoding: "utf8" });
    if (status !== 0) throw new Error(`the benchmark failed: ${stdout}`);
    const [user, system] = stderr.trim().split(" ").map(Number);
    return { seconds: user + system, calls: Number(stdout.match(/([\d.]+) calls\/op/)[1]) };
  };
  const many = measure(runs + 1);
  return (runs * many.calls) / (many.seconds - measure(1).seconds);
}

// Copies the Claude Code logs, each time with fresh ids, so that neither tool takes one for a duplicate.
function writeLogs(megabytes) {
  const ids = /[0-9a-f]{8}(?=(-[0-9a-f]{4}){3}-)|(?<=msg_|req_|olu_)0\w{7}/g;
  const logs = logsOf("claude-code");
  fs.mkdirSync(at("claude/projects/copies"), { recursive: true });
  for (let n = 0, bytes = 0; bytes < megabytes * 1e6; n++) {
    const log = logs[n % logs.length].replace(ids, (id) => createHash("md5").update(n + id).digest("hex").slice(0, 8));
    fs.writeFileSync(at("claude/projects/copies", `${n}.jsonl`), log);
    bytes += Buffer.byteLength(log);
  }
}

// Runs the commands in turn, so that each meets the same machine, and returns the median seconds and megabytes of each.
// Each round starts with an empty cache folder, so the first command that reads some logs makes a true first pass.
function time(commands) {
  const env = {
    PATH: process.env.PATH, HOME: at("home"), XDG_CONFIG_HOME: at("home"), XDG_CACHE_HOME: at("home/cache"), CLAUDE_CONFIG_DIR: at("claude"),
  };
  const rounds = Array.from({ length: 9 }, () => {
    fs.rmSync(at("home"), { recursive: true, force: true });
    return commands.map((command) => {
      const begin = performance.now();
      const { status, stderr } = spawnSync("time", ["-f", "%M", ...command], { env, cwd: scratch, encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] });
      if (status !== 0) throw new Error(`${command[0]} failed: ${stderr}`);
      return [(performance.now() - begin) / 1000, stderr.trim().split("\n").at(-1) / 1000];
    });
  });
  return commands.map((_, c) => [0, 1].map((figure) => median(rounds.map((round) => round[c][figure]))));
}

try {
  run("npm", "install", "--prefix", scratch, "--ignore-scripts", "--silent", "ccusage@20.0.24", "@earendil-works/pi-coding-agent@1.11.0");
  run("go", "build", "-o", at("ctxbench"), "./cmd/ctxbench");

  const peer = await piCallsPerSecond();
  console.log(`pi's estimate and cut: ${Math.round(peer)} calls a CPU second`);
  run("go", "test", "-c", "-o", at("bench.test"), ".");
  for (const name of ["one", "sweep", "adaptive"]) {
    const rate = replayCallsPerSecond(name);
    console.log(`replay, ${name}: ${Math.round(rate)} calls a CPU second, ${(rate / peer).toFixed(0)}x`);
  }

  writeLogs(400);
  const native = at("node_modules/@ccusage", fs.readdirSync(at("node_modules/@ccusage"))[0], "bin/ccusage");
  fs.chmodSync(native, 0o755);
  const ctxbench = (...args) => [at("ctxbench"), ...args];
  const commands = {
    "ccusage on 400 MB": [native, "claude", "daily", "--offline", "--json"],
    "first pass, by run": ctxbench("run", "claude"),
    ...Object.fromEntries(["run", "profile", "tune", "inspect"].map((verb) => [`second pass, by ${verb}`, ctxbench(verb, "claude")])),
    "first pass that counts tokens, by trace": ctxbench("trace", "claude", "--out", "traces"),
    "second pass, by trace": ctxbench("trace", "claude", "--out", "traces"),
    "second pass, by validate": ctxbench("validate", "claude"),
    "second pass, by check": ctxbench("check", "claude", "--baseline", "baseline.json", "--update"),
    "first pass on their traces, by run": ctxbench("run", "traces"),
  };
  const figures = time(Object.values(commands));
  Object.keys(commands).forEach((name, i) => {
    const [seconds, megabytes] = figures[i];
    console.log(`${name}: ${seconds.toFixed(3)} s, ${(seconds / figures[0][0]).toFixed(2)}x the time, ${megabytes.toFixed(0)} MB`);
  });
} finally {
  fs.rmSync(scratch, { recursive: true });
}
