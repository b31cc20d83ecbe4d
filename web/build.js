// Bundles sdk/src/ into the SDK and the tracker. The bundles are committed, so that building the server needs no Node.
// With --check this writes nothing, and fails if a bundle is not what the source gives.
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const BUNDLES = [
  { name: "browser SDK", entry: "sdk/src/client.js", outfile: "sdk/rollcall.js", format: "esm", target: "es2022" },
  // A site cannot choose its visitors' browsers.
  { name: "tracker", entry: "sdk/src/tracker/main.js", outfile: "sdk/tracker.js", format: "iife", target: "es2020" },
];

for (const { name, entry, ...options } of BUNDLES) {
  const [bundle] = buildSync({
    absWorkingDir: import.meta.dirname,
    entryPoints: [entry],
    banner: { js: `// Rollcall's ${name}. Generated from web/sdk/src/ by \`npm run build\`: do not edit.` },
    bundle: true,
    minify: true,
    write: false,
    ...options,
  }).outputFiles;

  if (!process.argv.includes("--check")) {
    writeFileSync(bundle.path, bundle.text);
  } else if (readFileSync(bundle.path, "utf8") !== bundle.text) {
    console.error(`web/${options.outfile} is stale. Run \`npm run build\` in web/, and commit the result.`);
    process.exitCode = 1;
  }
}
