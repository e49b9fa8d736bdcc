// `show`: one item by id or path, a page at a time. It follows answers/search/show.py.

import { FILE_KINDS, ITEM_DATE, PAGE_BYTES } from "./constants.js";
import { Failure, quoted } from "./errors.js";
import { FRESHNESS, TAGS } from "./hits.js";
import { stableId, utf8 } from "./text.js";

const ITEM = `
  SELECT item.id, kind, type, project_id AS project, title, path, status, visibility,
    ${ITEM_DATE} AS occurred_at, updated_at, ${FRESHNESS} AS freshness, ${TAGS} AS tags,
    (SELECT key FROM atoms WHERE item_id = item.id) AS key,
    header, body, payload_json, frontmatter_json, superseded_by
  FROM knowledge_items AS item LEFT JOIN documents ON documents.item_id = item.id
  WHERE item.id = :id`;

export async function show(view, { reference }) {
  if (!reference.trim()) {
    throw new Failure("usage", "No id or path was given.", "Give one from a search result.");
  }
  // A file's own name may end like a range, so the whole reference goes first.
  const whole = await match(view, reference);
  if (whole) return shown(whole, 1, Infinity);
  const [, name, first, dash, last] =
    /^(.+):(\d{1,9})(?:([-–])(\d{0,9}))?$/.exec(reference.trim()) ?? [];
  const row = name && (await match(view, name));
  if (row) return shown(row, Number(first), Number(dash ? last || Infinity : first));
  const hint = "Search for it, then use the id or path of a result.";
  throw new Failure("not_found", `No item has the id or path ${quoted(reference)}.`, hint);
}

async function match(view, name) {
  const paths = [name, name.trim().replaceAll("\\", "/")].map(normalPath);
  const files = paths.flatMap((path) => FILE_KINDS.map((kind) => stableId(kind, path)));
  const ids = [name, ...(await Promise.all(files))];
  const prefix = name.trim().toLowerCase();
  const [[exact], near] = await view.batch([
    [
      `SELECT item.id FROM json_each(:ids) AS wanted
      CROSS JOIN knowledge_items AS item ON item.id = wanted.value ORDER BY wanted.key`,
      { ids },
    ],
    [
      `SELECT id FROM knowledge_items
      WHERE id >= :prefix AND id < :prefix || char(0x10ffff) OR external_id = :name
      ORDER BY id LIMIT 5`,
      { prefix, name: name.trim() },
    ],
  ]);
  if (!exact && near.length > 1) {
    const message = `Several ids start with ${quoted(prefix)}: ${near.map((each) => each.id).join(", ")}.`;
    throw new Failure("ambiguous", message, "Give more of the id.");
  }
  const found = exact ?? near[0];
  return found && (await view.all(ITEM, found))[0];
}

function normalPath(path) {
  const parts = [];
  for (const part of path.split("/")) {
    if (part === ".." && parts.length && parts.at(-1) !== "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  return parts.join("/");
}

function shown(
  { header, body, payload_json, frontmatter_json, superseded_by, ...row },
  first,
  last,
) {
  const lines = ((header ?? "") + (body ?? "")).replace(/\n$/, "").split("\n");
  if (first < 1 || last < first || first > lines.length) {
    const hint = `Ask for lines within 1-${lines.length}, the lower one first.`;
    throw new Failure("usage", `${row.path ?? row.id} has no such range of lines.`, hint);
  }
  const details = JSON.parse(payload_json);
  if (frontmatter_json)
    Object.assign(details, { frontmatter: JSON.parse(frontmatter_json), superseded_by });
  return paged({
    ...row,
    text: lines.slice(first - 1, last).join("\n"),
    line: first,
    end_line: Math.min(last, lines.length),
    total_lines: lines.length,
    drift: [],
    tags: JSON.parse(row.tags),
    details,
    stale: false,
    owner: null,
    later: [],
  });
}

function paged(item) {
  const bytes = utf8(item.text);
  if (bytes.length <= PAGE_BYTES) return item;
  // Streaming holds back a character that the page cuts in two.
  const page = new TextDecoder().decode(bytes.subarray(0, PAGE_BYTES), { stream: true });
  // End on a whole line, unless one line fills the page.
  const text = page.slice(0, Math.max(page.lastIndexOf("\n"), 0)) || page;
  const last = item.line + text.split("\n").length - 1;
  const next = last < item.end_line ? `${item.id}:${last + 1}-${item.end_line}` : undefined;
  return { ...item, text, end_line: last, truncated: true, next };
}
