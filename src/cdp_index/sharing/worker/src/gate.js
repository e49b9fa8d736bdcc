// What a request must pass: its Origin, its token and its size.

import { MIN_TOKEN_LENGTH } from "./constants.js";
import { Failure } from "./errors.js";
import { sha256 } from "./text.js";

/** Refuse a web page's request, unless ALLOWED_ORIGINS lists the page's origin. */
export function checkOrigin(request, env) {
  const origin = request.headers.get("Origin");
  const allowed = (env.ALLOWED_ORIGINS ?? "").split(/[\s,]+/).filter(Boolean);
  if (origin !== null && !allowed.includes(origin)) {
    const hint = "List it in the Worker's ALLOWED_ORIGINS.";
    throw new Failure("refused", "Pages of that Origin may not call this server.", hint, 403);
  }
}

/** Return "internal" for the right token and "public" for none. Any other is refused. */
export async function audienceOf(request, env) {
  const header = request.headers.get("Authorization");
  // Proxies log addresses, so a token in one is refused. Ignoring it would hide the mistake.
  const { searchParams } = new URL(request.url);
  const isMisplaced = searchParams.has("token") || searchParams.has("access_token");
  if (header === null && !isMisplaced) return "public";
  const given = /^bearer +(\S+)$/i.exec(header ?? "")?.[1] ?? "";
  const token = (env.CDP_INDEX_TOKEN ?? "").trim();
  if (!isMisplaced && token.length >= MIN_TOKEN_LENGTH && (await isSame(given, token))) {
    return "internal";
  }
  const hint =
    "Send the header `Authorization: Bearer TOKEN` with the Worker's CDP_INDEX_TOKEN " +
    `(${MIN_TOKEN_LENGTH} or more characters), or send no token to read public records.`;
  throw new Failure("refused", "The token was not accepted.", hint, 401);
}

/** Compare in constant time. Digests are of one length, so the secret's is not revealed. */
export async function isSame(given, secret) {
  return crypto.subtle.timingSafeEqual(await sha256(given), await sha256(secret));
}

/** Return the body's bytes, counting them as they come, since a sender may state no length. */
export async function readBody(request, limit) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.byteLength;
    if (size > limit) throw new Failure("limit", `A body may have ${limit} bytes.`, "", 413);
    chunks.push(chunk);
  }
  return new Blob(chunks).arrayBuffer();
}
