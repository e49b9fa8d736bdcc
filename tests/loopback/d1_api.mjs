// D1's REST API over D1 bindings. The runtime itself limits parameters, statements and compound
// terms; the limits that only Cloudflare's service has are added here.
const ROUTE = /^\/client\/v4\/accounts\/([^/]+)\/d1\/database\/([^/]+)\/query$/;
const MAX_VALUE_BYTES = 2_000_000;
const MAX_BATCH_MS = 30_000;
const WINDOW_MS = 300_000;

// What d1.py describes as `behave` and `requests`.
const state = { faults: [], atomic: true, rate: 1200, watch: null, requests: [] };

const failure = (status, code, message, headers) =>
  Response.json(
    { success: false, errors: [{ code, message }], messages: [], result: [] },
    { status, headers },
  );

function check({ sql, params }) {
  if (typeof sql !== "string" || params === null) return "Invalid input";
  // The specification has only strings, so nothing else can be relied on.
  if (params?.some((value) => typeof value !== "string")) return "Expected string in params";
  if (params?.length && /;\s*\S/.test(sql)) {
    return "The request is malformed: params with multiple statements is not supported";
  }
}

async function run(db, statements, log, stop) {
  const bound = statements.map(({ sql, params }) => db.prepare(sql).bind(...(params ?? [])));
  const results = [];
  for (const step of state.atomic ? [bound] : bound.map((each) => [each])) {
    if (results.length === stop) return null;
    for (const result of await db.batch(step)) {
      log.rows_written += result.meta.rows_written;
      log.rows_read += result.meta.rows_read;
      log.size = result.meta.size_after;
      results.push(result);
    }
    if (state.watch) log.seen.push((await db.prepare(state.watch).all()).results);
  }
  return results;
}

async function query(request, env, log) {
  const text = await request.text();
  log.bytes = new TextEncoder().encode(text).length;
  const fault = state.faults.shift();
  if (typeof fault === "number") return failure(fault, 7500, "A fault to order");
  if (state.requests.filter(({ at }) => at > log.at - WINDOW_MS).length > state.rate) {
    const message = "Please wait and consider throttling your request speed";
    return failure(429, 971, message, { "Retry-After": String(WINDOW_MS / 1000) });
  }
  if (request.headers.get("Authorization") !== `Bearer ${env.TOKEN}`) {
    return failure(401, 10000, "Authentication error");
  }
  const [, account, id] = ROUTE.exec(new URL(request.url).pathname) ?? [];
  if (request.method !== "POST" || !id) return failure(404, 7003, "Could not route");
  if (account !== env.ACCOUNT) return failure(403, 7403, "The given account is not authorized");
  if (!env[id]?.prepare) return failure(404, 7404, `The database ${id} could not be found`);
  const body = JSON.parse(text);
  const statements = body.batch ?? [body];
  const malformed = statements.map(check).find(Boolean);
  if (malformed) return failure(400, 7400, malformed);
  const values = statements.flatMap(({ params }) => params ?? []);
  if (values.some((value) => new TextEncoder().encode(value).length > MAX_VALUE_BYTES)) {
    return failure(400, 7500, "string or blob too big: SQLITE_TOOBIG");
  }
  try {
    const result = await run(env[id], statements, log, fault?.stop);
    if (fault) return failure(fault.status ?? 502, 7500, "The reply was lost");
    if (Date.now() - log.at > MAX_BATCH_MS) return failure(400, 7429, "The batch timed out");
    return Response.json({ success: true, errors: [], messages: [], result });
  } catch (error) {
    return failure(400, 7500, error.message.replace(/^D1_ERROR: /, ""));
  }
}

export default {
  async fetch(request, env) {
    if (new URL(request.url).pathname === "/state") {
      return Response.json(Object.assign(state, await request.json()));
    }
    const log = { at: Date.now(), rows_written: 0, rows_read: 0, seen: [] };
    state.requests.push(log);
    const response = await query(request, env, log);
    Object.assign(log, { status: response.status, ms: Date.now() - log.at });
    return response;
  },
};
