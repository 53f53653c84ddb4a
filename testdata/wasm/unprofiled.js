// Usage: node unprofiled.js MOUNTS MODULE [ARG...]
// Runs a module as it is. MOUNTS is a JSON object, from the guest's paths to the host's.
"use strict";
const { readFileSync } = require("node:fs");
const { WASI } = require("node:wasi");

const [mounts, ...args] = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args, preopens: JSON.parse(mounts), returnOnExit: true });
const compiled = new WebAssembly.Module(readFileSync(args[0]));
process.exit(wasi.start(new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: wasi.wasiImport })));
