// For `wrangler dev src/local.js` alone: the Worker, with the one route of D1's REST API that
// `publish d1` calls, over the local databases. index.js does not import it, so it is not deployed.

import { BINDINGS } from "./bindings.js";
import { isSame } from "./gate.js";
import worker from "./index.js";

const ROUTE = /^\/client\/v4\/accounts\/\w+\/d1\/database\/([\w-]+)\/query$/;

const failure = (status, message) =>
  Response.json({ success: false, errors: [{ message }] }, { status });

async function query(request, env, id) {
  const given = request.headers.get("Authorization") ?? "";
  if (!env.LOCAL_API_TOKEN || !(await isSame(given, `Bearer ${env.LOCAL_API_TOKEN}`))) {
    return failure(401, "The token is not the Worker's LOCAL_API_TOKEN");
  }
  const db = env[BINDINGS[id]];
  if (!db) return failure(404, "No such database is bound. Run `publish d1 --init` again");
  try {
    const body = await request.json();
    const bind = ({ sql, params }) => db.prepare(sql).bind(...(params ?? []));
    const result = await db.batch((body.batch ?? [body]).map(bind));
    return Response.json({ success: true, result });
  } catch (error) {
    return failure(400, error.message);
  }
}

export default {
  fetch(request, env) {
    const id = ROUTE.exec(new URL(request.url).pathname)?.[1];
    return id ? query(request, env, id) : worker.fetch(request, env);
  },
};
