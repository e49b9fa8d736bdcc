// Runs workerd's real D1, with d1_api.mjs in front of it and, if asked, a Worker beside it.
// Each line of input is a configuration; each is answered by a line that holds the addresses.
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const { Miniflare } = createRequire(new URL("../node/", import.meta.url))("miniflare");
const API = fileURLToPath(new URL("d1_api.mjs", import.meta.url));

function worker(name, scriptPath, d1Databases, more) {
  return {
    name,
    scriptPath,
    d1Databases,
    modules: true,
    modulesRoot: dirname(scriptPath),
    modulesRules: [{ type: "ESModule", include: ["**/*.js", "**/*.mjs"] }],
    compatibilityDate: "2026-04-01",
    outboundService: () => new Response("The tests have no network.", { status: 502 }),
    ...more,
  };
}

let miniflare;
for await (const line of createInterface({ input: process.stdin })) {
  const { account, token, databases, script, options } = JSON.parse(line);
  const api = worker("api", API, Object.values(databases), {
    bindings: { ACCOUNT: account, TOKEN: token },
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
  });
  const workers = script ? [worker("worker", script, databases, options), api] : [api];
  const settings = { cf: false, host: "127.0.0.1", port: 0, workers };
  try {
    if (miniflare) await miniflare.setOptions(settings);
    else miniflare = new Miniflare(settings);
    const urls = { worker: await miniflare.ready, api: await miniflare.unsafeGetDirectURL("api") };
    console.log(`ready ${JSON.stringify(urls)}`);
  } catch (error) {
    console.log(`ready ${JSON.stringify({ error: String(error) })}`);
  }
}
await miniflare?.dispose();
