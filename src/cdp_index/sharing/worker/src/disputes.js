// A dispute takes one place in a result. It follows answers/search/places.py and knowledge/memory/disputes.py.

import { MAX_SIDES, NEVER, STOP_WORDS } from "./constants.js";
import { wordsOf } from "./query.js";
import { compare } from "./text.js";

const held = (atom) =>
  `iif(:as_of IS NULL, ${atom}.ended_at = '${NEVER}',
       ${atom}.ended_at > :as_of AND ${atom}.created_at <= :as_of)`;

// Every atom is asked about at once, because D1 allows a request few queries. A wording is a
// 64-bit hash, which a JavaScript number would round.
const SIDES = `
  WITH own AS (
    SELECT asked.item_id AS asked, atoms.item_id, atoms.wording, row_number() OVER (
      PARTITION BY asked.item_id ORDER BY atoms.standing DESC, atoms.item_id DESC
    ) AS place
    FROM json_each(:ids) AS wanted
    CROSS JOIN atoms AS asked ON asked.item_id = wanted.value
    CROSS JOIN atoms ON atoms.wording = asked.wording
    WHERE ${held("asked")} AND ${held("atoms")}
  ), sides AS (
    SELECT asked, item_id FROM own WHERE place = 1
    UNION
    SELECT own.asked, rival.item_id FROM own
    CROSS JOIN atom_claims AS mine ON mine.item_id = own.item_id
    CROSS JOIN atoms AS rival ON rival.item_id IN (
      SELECT claim.item_id FROM atom_claims AS claim
      CROSS JOIN atoms ON atoms.item_id = claim.item_id
      WHERE claim.topic = mine.topic AND claim.value != mine.value AND ${held("atoms")}
        AND NOT EXISTS (
          -- A verdict covers every atom with the same wording.
          SELECT 1 FROM atoms AS twin
          CROSS JOIN atom_truces AS truce ON truce.item_id = twin.item_id
          CROSS JOIN atoms AS other ON other.item_id = truce.other_id
          WHERE twin.wording = own.wording AND other.wording = atoms.wording
            AND truce.at <= coalesce(:as_of, '${NEVER}')
        )
      ORDER BY claim.standing DESC, claim.value DESC LIMIT ${MAX_SIDES}
    )
    WHERE own.place <= 3 OR own.item_id = own.asked
  )
  SELECT asked, item.id, atoms.standing, CAST(atoms.wording AS TEXT) AS wording, item.body AS text
  FROM sides CROSS JOIN atoms ON atoms.item_id = sides.item_id
  CROSS JOIN knowledge_items AS item ON item.id = sides.item_id
  ORDER BY atoms.standing DESC, item.id DESC`;

const TERMS_HELD = `
  SELECT item.id, item.body, coalesce(atoms.key, item.title) AS subject, (
    SELECT json_group_array(term.value) FROM json_each(:terms) AS term WHERE EXISTS (
      SELECT 1 FROM knowledge_items_fts(term.value) WHERE rowid = item.num
    )
  ) AS terms
  FROM json_each(:ids) AS wanted CROSS JOIN atoms ON atoms.item_id = wanted.value
  CROSS JOIN knowledge_items AS item ON item.id = atoms.item_id`;

/** Return the first `limit` places. Each atom met is in one, as its leader or as a rival. */
export async function places(view, query, ranking, limit, asOf) {
  const atoms = ranking.filter((each) => each.kind === "memory").map((each) => each.id);
  const sides = await sidesOf(view, atoms, asOf);
  // A leader may have rivals that the side which matched has not.
  const leaders = new Set(Object.values(sides).map(([leader]) => leader.id));
  Object.assign(
    sides,
    await sidesOf(
      view,
      [...leaders].filter((id) => !sides[id]),
      asOf,
    ),
  );
  const taken = new Map();
  for (const candidate of ranking) {
    const found = sides[candidate.id] ?? [];
    const { id, wording } = found[0] ?? candidate;
    if (!taken.has(id)) {
      if (taken.size === limit) break;
      taken.set(id, { id, candidate, leader: found[0], rivals: new Map() });
    }
    for (const side of [...found, ...(sides[id] ?? [])]) {
      if (side.wording !== wording) taken.get(id).rivals.set(side.wording, side);
    }
  }
  await showPickedSides(view, query, [...taken.values()]);
  const byStanding = (a, b) => compare(b.standing, a.standing) || compare(b.id, a.id);
  return [...taken.values()].map((each) => ({
    ...each,
    rivals: [...each.rivals.values()].sort(byStanding),
  }));
}

// Puts the rival that earned a place in front, if the query asks for what it alone says.
async function showPickedSides(view, query, found) {
  const earner = (place) => [...place.rivals.values()].find(({ id }) => id === place.candidate.id);
  const contested = found.filter(earner);
  if (!contested.length) return;
  const ids = contested.flatMap((place) => [place.id, place.candidate.id]);
  const rows = await view.all(TERMS_HELD, { ids, terms: query.terms });
  const read = new Map(rows.map((row) => [row.id, { ...row, terms: JSON.parse(row.terms) }]));
  for (const place of contested) {
    const side = earner(place);
    const both = [read.get(side.id), read.get(place.id)];
    // An atom that was unpublished since it was ranked has no row.
    if (!both.every(Boolean) || !isPickedOut(...both)) continue;
    place.id = side.id;
    place.rivals.delete(side.wording);
    place.rivals.set(place.leader.wording, place.leader);
  }
}

function isPickedOut(side, leader) {
  const named = side.terms.length - leader.terms.length;
  if (named <= 0 || !leader.terms.every((term) => side.terms.includes(term))) return false;
  if (side.terms.some((term) => !leader.terms.includes(term) && /\d/.test(term))) return false;
  const common = new Set([...STOP_WORDS, ...wordsOf(leader.body.toLowerCase())]);
  const apart = new Set(wordsOf(side.body.toLowerCase()).filter((word) => !common.has(word)));
  const share = side.subject && side.subject === leader.subject ? 1 : 0.5;
  return !leader.terms.length || named >= share * apart.size;
}

// Returns, by id, one atom for each wording in that atom's dispute, the leading one first.
async function sidesOf(view, ids, asOf) {
  const sides = {};
  for (const side of ids.length ? await view.all(SIDES, { ids, as_of: asOf }) : []) {
    const known = (sides[side.asked] ??= []);
    if (!known.some((each) => each.wording === side.wording)) known.push(side);
  }
  return sides;
}
