import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { COMMAND, MODEL, serve } from "./provider.js";

/** Copies the main package alone, and gives it a shell script for a binary, if there is one. Returns its launcher. */
function launcherWith(t, script) {
  const modules = join(mkdtempSync(join(tmpdir(), "launcher")), "node_modules");
  t.after(() => rmSync(join(modules, ".."), { recursive: true }));
  for (const file of ["ctxbench/package.json", "ctxbench/src/cli.js"]) {
    cpSync(new URL(`../node_modules/${file}`, import.meta.url), join(modules, file));
  }
  if (script) {
    const bin = join(modules, `ctxbench-${process.platform}-${process.arch}`, "bin");
    mkdirSync(bin, { recursive: true });
    writeFileSync(join(bin, "ctxbench"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  }
  return join(modules, "ctxbench/src/cli.js");
}

// With NODE_PATH, a copy of the launcher would find the real binary.
const node = (args, input) => spawnSync(process.execPath, args, { input, encoding: "utf8", env: { ...process.env, NODE_PATH: "" } });

test("arguments, input, output and the status pass through", (t) => {
  const launcher = launcherWith(t, `printf '[%s]' "$@"; cat; echo oops >&2; exit 7`);
  const { status, stdout, stderr } = node([launcher, "a b", "", "$HOME", "--help"], "input");
  assert.deepEqual([status, stdout, stderr], [7, "[a b][][$HOME][--help]input", "oops\n"]);
});

test("a binary that dies of a signal takes the launcher with it", (t) => {
  assert.equal(node([launcherWith(t, "kill -TERM $$")]).signal, "SIGTERM");
});

test("a signal reaches the binary, which ends in good order", async (t) => {
  for (const signal of ["SIGINT", "SIGTERM"]) {
    const { base, child } = await serve(t, "--route", MODEL);
    child.kill(signal);
    assert.deepEqual(await once(child, "exit"), [0, null]);
    await assert.rejects(fetch(`${base}/stats`));
  }
});

test("a missing binary and an unsupported platform are told apart", (t) => {
  const missing = node([launcherWith(t)]);
  assert.equal(missing.status, 2);
  assert.match(missing.stderr, /package ctxbench-\w+-\w+, which is not installed/);
  const unsupported = node(["--import", 'data:text/javascript,Object.defineProperty(process, "arch", { value: "s390x" })', COMMAND]);
  assert.equal(unsupported.status, 2);
  assert.match(unsupported.stderr, /no binary for \w+-s390x, only for /);
});
