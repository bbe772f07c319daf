// Prints a package.json for build.sh:  manifest.js VERSION main GOOS/GOARCH...  or  manifest.js VERSION binary GOOS/GOARCH
const [version, kind, ...targets] = process.argv.slice(2);

/** @type {Record<string, string>} */
const NODE_NAMES = { windows: "win32", amd64: "x64", 386: "ia32" };
const platforms = targets.map((target) => {
  const [os, cpu] = target.split("/").map((name) => NODE_NAMES[name] ?? name);
  return { name: `ctxbench-${os}-${cpu}`, description: `The ctxbench binary for ${os} on ${cpu}`, os: [os], cpu: [cpu] };
});
const main = {
  name: "ctxbench",
  description: "Measure context-compaction policies on recorded LLM-agent sessions, and apply them to an SDK's requests",
  type: "module",
  bin: { ctxbench: "src/cli.js" },
  types: "./src/types.d.ts",
  exports: { ".": { types: "./src/types.d.ts", default: "./src/index.js" }, "./package.json": "./package.json" },
  engines: { node: ">=20" },
  optionalDependencies: Object.fromEntries(platforms.map(({ name }) => [name, version])),
};
const own = kind === "main" ? main : { ...platforms[0], preferUnplugged: true };
const repository = "github:ctxbench/ctxbench";
console.log(JSON.stringify({ ...own, version, license: "MIT", repository }, null, 2));
