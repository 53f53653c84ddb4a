// Serves profiles of the running guest, at the paths of Go's net/http/pprof.
"use strict";
const { createServer } = require("node:http");

const PREFIX = "/debug/pprof/";
const DEFAULT_CPU_SECONDS = 30;
const LONGEST_SECONDS = 86400;
const PROFILES = ["profile", "allocs", "heap"];

/**
 * @param {{host: string, port: number}} address
 * @param {import("./snapshot.js").Recorder} recorder
 * @param {(profile: string, snapshot: Buffer) => Buffer} render turns a snapshot into pprof
 */
function serve({ host, port }, recorder, render) {
  /** @type {Set<() => Promise<unknown>>} each answers a request that is still collecting */
  const collecting = new Set();

  const server = createServer((request, response) => {
    /** @type {(status: number, text: string) => unknown} */
    const say = (status, text) =>
      response
        .writeHead(status, { "Content-Type": "text/plain; charset=utf-8", "X-Go-Pprof": "1" })
        .end(`${text}\n`);
    const [path, query] = (request.url ?? "").split("?");
    const profile = path.startsWith(PREFIX) ? path.slice(PREFIX.length) : "";
    if (!PROFILES.includes(profile)) {
      const index = PROFILES.map((name) => PREFIX + name).join("\n");
      return say([PREFIX, PREFIX.slice(0, -1)].includes(path) ? 200 : 404, index);
    }
    const asked = new URLSearchParams(query).get("seconds");
    const seconds = Number(asked ?? (profile === "profile" ? DEFAULT_CPU_SECONDS : 0));
    if (asked !== null && !(seconds > 0 && seconds <= LONGEST_SECONDS))
      return say(400, `seconds must be a number above 0, up to ${LONGEST_SECONDS}`);
    const base = seconds ? recorder.totals() : undefined;
    const timer = setTimeout(answer, seconds * 1000);
    function cancel() {
      clearTimeout(timer);
      collecting.delete(answer);
    }
    function answer() {
      cancel();
      response.writeHead(200, { "Content-Type": "application/octet-stream" });
      response.end(render(profile, recorder.pack(base)));
      return new Promise((resolve) => response.on("close", resolve));
    }
    collecting.add(answer);
    response.on("close", cancel);
  });

  return {
    /** @type {Promise<string>} its URL */
    listening: new Promise((resolve, reject) => {
      server.on("error", (error) => reject(new Error(`cannot serve profiles: ${error.message}`)));
      server.listen(port, host, () => {
        const bound = /** @type {import("node:net").AddressInfo} */ (server.address());
        const name = bound.family === "IPv6" ? `[${bound.address}]` : bound.address;
        resolve(`http://${name}:${bound.port}${PREFIX}`);
      });
    }),
    /** When the guest has ended, those who wait get what there is. */
    finish: () => Promise.all([...collecting].map((answer) => answer())),
  };
}

module.exports = { serve };
