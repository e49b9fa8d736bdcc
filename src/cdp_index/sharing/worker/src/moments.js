// Reading a point in time from an argument: an ISO date or time, or how long ago.

import { UNIT_HOURS } from "./constants.js";
import { Failure, quoted } from "./errors.js";

const HOUR = 3_600_000;
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d+))?)?(Z|[+-]\d\d:\d\d)?)?$/i;

/** Return `text` as a timestamp. A bare date is that UTC day's first moment, or its last. */
export function readMoment(text, { endOfDay = false } = {}) {
  const lower = text.trim().toLowerCase();
  const daysAgo = ["today", "yesterday"].indexOf(lower);
  const [, count, unit] = /^(\d{1,6}) ?([a-z]+?)s?(?: ago)?$/.exec(lower.slice(0, 40)) ?? [];
  let moment;
  if (lower === "now") moment = hoursAgo(0);
  else if (unit) moment = hoursAgo(count * UNIT_HOURS[unit]);
  else moment = readIso(daysAgo < 0 ? lower : hoursAgo(24 * daysAgo).slice(0, 10), endOfDay);
  if (moment) return moment;
  const hint =
    "Give a date such as 2026-03-01, a time such as 2026-03-01T14:00Z, or 12h, 30d, 6w or 3mo.";
  throw new Failure("usage", `${quoted(text)} is not a time that a hosted copy reads.`, hint);
}

/** Return an ISO date or time as a timestamp, or null if it is none. */
export function readIso(text, endOfDay = false) {
  const [, day, clock, seconds = ":00", fraction = "", zone = "Z"] = ISO.exec(text) ?? [];
  // Date would take the 30th of February for a day in March.
  if (!day || timestamp(Date.parse(day))?.slice(0, 10) !== day) return null;
  if (!clock) return `${day}T${endOfDay ? "23:59:59.999999" : "00:00:00.000000"}Z`;
  const whole = timestamp(Date.parse(`${day}T${clock}${seconds}${zone.toUpperCase()}`));
  return whole && `${whole.slice(0, 20)}${fraction.padEnd(6, "0").slice(0, 6)}Z`;
}

const hoursAgo = (hours) => timestamp(Date.now() - hours * HOUR);

function timestamp(milliseconds) {
  const text = new Date(milliseconds).toJSON();
  return /^\d/.test(text ?? "") ? text.replace("Z", "000Z") : null;
}
