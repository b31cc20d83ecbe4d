// Bundles sdk/src/ into sdk/rollcall.js. The bundle is committed, so that building the server needs no Node.
// With --check this writes nothing, and fails if the bundle is not what the source gives.
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const [bundle] = buildSync({
  absWorkingDir: import.meta.dirname,
  entryPoints: ["sdk/src/client.js"],
  outfile: "sdk/rollcall.js",
  banner: { js: "// Rollcall's browser SDK. Generated from web/sdk/src/ by `npm run build`: do not edit." },
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  write: false,
}).outputFiles;

if (!process.argv.includes("--check")) {
  writeFileSync(bundle.path, bundle.text);
} else if (readFileSync(bundle.path, "utf8") !== bundle.text) {
  console.error("web/sdk/rollcall.js is stale. Run `npm run build` in web/, and commit the result.");
  process.exitCode = 1;
}
