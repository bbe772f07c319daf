#!/usr/bin/env node
// Runs the native binary, which npm has installed in the optional package for this platform.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const require = createRequire(import.meta.url);
const windows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`ctxbench: ${message}`);
  process.exit(2); // 1 would be a verdict
}

function binary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `ctxbench-${platform}`;
  const names = Object.keys(require("../package.json").optionalDependencies);
  if (!names.includes(name)) {
    const platforms = names.map((other) => other.replace("ctxbench-", "")).join(", ");
    fail(`there is no binary for ${platform}, only for ${platforms}. Build one from the source, with Go.`);
  }
  try {
    return require.resolve(`${name}/bin/ctxbench${windows ? ".exe" : ""}`);
  } catch {
    return fail(`the binary is in the package ${name}, which is not installed. Install it too, and do not omit optional packages.`);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])) {
  // Windows tells every process of the console, and there kill would leave the binary no time to clean up.
  process.on(signal, () => windows || child.kill(signal));
}
child.on("error", (error) => fail(`cannot run the binary: ${error.message}`));
child.on("exit", (status, signal) => {
  if (!signal) process.exit(status ?? 2);
  process.exitCode = 128 + constants.signals[signal]; // for a signal that Node ignores, such as SIGPIPE
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
