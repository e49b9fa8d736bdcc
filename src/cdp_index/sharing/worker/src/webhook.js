// Typeform's webhook: checking a delivery's signature, and putting it in the inbox.

import { FORMS, MAX_DELIVERY_BYTES } from "./constants.js";
import { Database } from "./database.js";
import { Failure } from "./errors.js";
import { isSame, readBody } from "./gate.js";
import { keep } from "./inbox.js";
import { readIso } from "./moments.js";
import { ratingOf } from "./rating.js";
import { stableId, utf8 } from "./text.js";

export async function acceptWebhook(request, env) {
  const secret = env.TYPEFORM_WEBHOOK_SECRET?.trim();
  if (!secret || !env.INBOX) {
    const hint = "Give the Worker the secret TYPEFORM_WEBHOOK_SECRET and the binding INBOX.";
    throw new Failure("settings", "This Worker takes no deliveries yet.", hint, 503);
  }
  const body = await readBody(request, MAX_DELIVERY_BYTES);
  const given = request.headers.get("Typeform-Signature") ?? "";
  if (!(await isSame(given, await signature(body, secret)))) {
    const hint = "Give the webhook and the Worker's TYPEFORM_WEBHOOK_SECRET the same secret.";
    throw new Failure("untrusted", "The signature was not accepted.", hint, 401);
  }
  const delivery = await read(new TextDecoder().decode(body));
  if (delivery) await keep(new Database(env.INBOX), delivery);
  return Response.json({ accepted: true });
}

async function signature(body, secret) {
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", utf8(secret), algorithm, false, ["sign"]);
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, body));
  return `sha256=${btoa(String.fromCharCode(...digest))}`;
}

// Returns a row of the inbox, or null for a response that was never submitted.
async function read(payload) {
  const hint = "Give the body of a Typeform webhook request, unchanged.";
  let event;
  try {
    event = JSON.parse(payload);
  } catch {
    throw new Failure("bad_input", "The delivery is not JSON.", hint);
  }
  const response = event?.form_response ?? {};
  const { form_id, submitted_at: time } = response;
  const token = response.response_id || response.token;
  if (![form_id, token].every((name) => typeof name === "string" && /^[!-~]{1,200}$/.test(name))) {
    throw new Failure("bad_input", "The delivery names no form and response.", hint);
  }
  if (event.event_type === "form_response_partial" || !time || /^0001/.test(time)) return null;
  const submitted_at = typeof time === "string" && readIso(time);
  if (!submitted_at) throw new Failure("bad_input", "The delivery's time cannot be read.", hint);
  const form = FORMS.find((each) => each.id === form_id);
  return {
    // The ids that the response gets in the repository: `key` if another form shares its token.
    id: await stableId("feedback", "typeform", token),
    key: await stableId("feedback", "typeform", token, form_id),
    rating: form ? ratingOf(response, form) : null,
    form_id,
    token,
    submitted_at,
    payload,
  };
}
