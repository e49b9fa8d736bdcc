// /health: whether each copy answers, and how old it is. Only the token gets the details.

import { PUBLISHED_KEY } from "./constants.js";
import { View } from "./database.js";
import { Failure } from "./errors.js";
import { audienceOf, checkOrigin } from "./gate.js";

export async function health(request, env) {
  checkOrigin(request, env);
  const hasToken = (await audienceOf(request, env)) === "internal";
  const copies = {};
  for (const audience of ["public", "internal"]) {
    if (env[audience.toUpperCase()]) copies[audience] = await inspect(env, audience);
  }
  const isFailing = Object.values(copies).some((copy) => copy.error);
  return Response.json(
    { status: isFailing ? "failing" : "ok", ...(hasToken && { copies }) },
    { status: isFailing ? 503 : 200, headers: { "Cache-Control": "no-store" } },
  );
}

async function inspect(env, audience) {
  const copy = { published_at: null, age_seconds: null };
  try {
    const view = await View.open(env, audience);
    const [mark] = await view.all("SELECT value FROM meta WHERE key = :key", {
      key: PUBLISHED_KEY,
    });
    if (mark) {
      copy.published_at = mark.value;
      copy.age_seconds = Math.max(0, Math.floor((Date.now() - Date.parse(mark.value)) / 1000));
    }
    checkAge(copy.age_seconds, String(env.MAX_AGE_SECONDS ?? "").trim(), audience);
    return copy;
  } catch (error) {
    return { ...copy, ...Failure.from(error).content() };
  }
}

function checkAge(age, limit, audience) {
  if (!limit) return;
  if (!/^\d+$/.test(limit)) {
    throw new Failure("settings", "MAX_AGE_SECONDS is not a whole number.", "Give one, or none.");
  }
  // An earlier release wrote no time, so nothing says that its copy is fresh.
  if (age === null || age > Number(limit)) {
    const hint = `Check the job that runs \`cdp-index publish d1 --audience ${audience}\`.`;
    throw new Failure("storage", `No publish is recorded in the last ${limit} seconds.`, hint);
  }
}
