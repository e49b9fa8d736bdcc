// The inbox: deliveries wait here, unredacted, until `cdp-index ingest typeform` takes them.
// Nothing in the Worker ever reads a payload back.

import { FORMS, INBOX_SCHEMA } from "./constants.js";
import { isMissingTable } from "./database.js";

/** Keep a delivery, unless it is waiting already, was taken before, or was forgotten. */
export async function keep(inbox, delivery) {
  const sql = `
    INSERT OR IGNORE INTO inbox (key, id, form_id, token, submitted_at, rating, payload)
    SELECT :key, :id, :form_id, :token, :submitted_at, :rating, :payload
    WHERE NOT EXISTS (SELECT 1 FROM receipts WHERE id IN (:key, :id))`;
  await inbox.batch([...INBOX_SCHEMA.map((each) => [each]), [sql, delivery]]);
}

/** Return the waiting responses that pass a selection, with no more than a rating and a time. */
export async function waiting(view, { since, rating, area, type, triage }) {
  // A waiting response has no labels yet.
  if (!view.inbox || area || type || (triage && triage !== "new")) return [];
  const forms = FORMS.filter(
    (form) => form.is_shown && (view.projects?.includes(form.project) ?? true),
  );
  const sql = `
    SELECT id, form_id, token, submitted_at, rating FROM inbox
    WHERE form_id IN (SELECT value FROM json_each(:forms)) AND submitted_at >= :since
      AND (:rating IS NULL OR rating IN (SELECT value FROM json_each(:rating)))`;
  const params = { forms: forms.map((form) => form.id), since: since || "", rating };
  const rows = await view.inbox.all(sql, params).catch((error) => {
    // The first delivery makes the tables.
    if (isMissingTable(error)) return [];
    throw error;
  });
  return rows.map((row) => ({
    id: row.id,
    external_id: row.token,
    project: forms.find((form) => form.id === row.form_id).project,
    submitted_at: row.submitted_at,
    rating: row.rating,
    type: null,
    area: null,
    sentiment: null,
    severity: null,
    triage: "new",
    status: "pending",
    visibility: "internal",
    text: "",
    note: null,
    tags: [],
    score: null,
    scale: null,
  }));
}
