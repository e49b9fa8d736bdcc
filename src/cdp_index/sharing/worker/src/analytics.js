// `analytics`: each metric's value since a date, and its change. It follows knowledge/analytics/trends.py.

import { SERIES_SQL } from "./constants.js";
import { Failure, quoted } from "./errors.js";
import { readMoment } from "./moments.js";
import { compare, round, sum } from "./text.js";

const MAX_SLICES = 20;
const WHOLE = "{}";

export async function analytics(view, { metric, since, where = {} }) {
  const day = [readMoment(since).slice(0, 10), "1970-01-01"].sort()[1];
  if (metric === undefined) {
    const found = await trends(view, day, null, {});
    return { metrics: found.map((each) => ({ ...each, points: [], slices: [] })) };
  }
  const found = await trends(view, day, await named(view, metric), where);
  if (!found.length) {
    const message = `No observation of ${quoted(metric)} has those dimensions.`;
    throw new Failure("not_found", message, "Leave `where` out to see the ones that it has.");
  }
  return { metrics: found.map((each) => ({ ...each, slices: each.slices.slice(0, MAX_SLICES) })) };
}

async function named(view, metric) {
  const rows = await view.all(
    `SELECT DISTINCT metric_name AS name FROM metric_observations AS seen
    WHERE ${view.inScope("seen")} ORDER BY name != :metric, name`,
    { metric },
  );
  const found = rows.find(({ name }) => name.toLowerCase() === metric.trim().toLowerCase());
  if (found) return found.name;
  throw new Failure(
    "not_found",
    `There is no metric ${quoted(metric)}.`,
    "Omit `metric` to list them.",
  );
}

async function trends(view, since, metric, wanted) {
  const rows = await view.all(SERIES_SQL.replace("{in_scope}", view.inScope("seen")), {
    metric,
    wanted,
  });
  const name = (row) => JSON.stringify([row.metric_name, row.project_id, row.unit, row.interval]);
  return [...Map.groupBy(rows, name).values()].map((series) => trend(series, since));
}

function trend(rows, since) {
  const last = rows.at(-1);
  const additive = rows.every((row) => row.additive);
  const now = rows.filter((row) => row.period_start >= since);
  const before = periodBefore(rows, now, since);
  const addUp =
    additive || new Set([...now, ...before].map((row) => row.dimensions_json)).size === 1;
  const points = pointsOf(now, addUp);
  const [value, previous] = [points, pointsOf(before, addUp)].map((side) => {
    return combined(
      side.map((point) => point.value),
      additive,
    );
  });
  const slices = slicesOf(now, before, additive);
  return {
    metric: last.metric_name,
    project: last.project_id,
    unit: last.unit,
    time_zone: last.time_zone,
    interval: last.interval,
    aggregation: additive ? "sum" : "mean",
    period_start: now.length ? now[0].period_start : null,
    period_end: now.length ? last.period_end : null,
    latest: last.period_start,
    value,
    previous,
    change: change(value, previous),
    dimensions: [...new Set(slices.flatMap((each) => Object.keys(each.dimensions)))].sort(),
    points,
    slices: last.metric_name.startsWith("funnel_") ? converted(slices) : slices,
  };
}

// Returns the rows of as long a stretch before `since`, or none if the data starts later.
function periodBefore(rows, now, since) {
  const earlier = rows.filter((row) => row.period_start < since);
  if (!now.length || !earlier.length) return [];
  const starts = (some) => [...new Set(some.map((row) => row.period_start))];
  const first =
    now[0].interval === "day"
      ? new Date(2 * Date.parse(since) - Date.parse(now.at(-1).period_end)).toJSON().slice(0, 10)
      : (starts(earlier).at(-starts(now).length) ?? "");
  return rows[0].period_start <= first ? earlier.filter((row) => row.period_start >= first) : [];
}

function pointsOf(rows, slicesAddUp) {
  const periods = Map.groupBy(rows, (row) => row.period_start + row.period_end);
  const names = (row) => JSON.stringify(Object.keys(JSON.parse(row.dimensions_json)));
  return [...periods.values()].flatMap((parts) => {
    // A row with no dimensions is the whole, and the others are parts of it.
    const whole = parts.find((row) => row.dimensions_json === WHOLE);
    if (!whole && !slicesAddUp) return [];
    const { period_start, period_end, text_value: text } = whole ?? parts[0];
    // Totals by country and totals by browser each cover the same whole.
    const alike = () => parts.filter((row) => names(row) === names(parts[0]));
    const value = whole ? whole.numeric_value : combined(values(alike()), true);
    return { period_start, period_end, value, text };
  });
}

function slicesOf(now, before, additive) {
  const [current, earlier] = [now, before].map((rows) =>
    Map.groupBy(rows, (row) => row.dimensions_json),
  );
  current.delete(WHOLE);
  const slices = [...current.keys()].sort(compare).map((key) => {
    const [value, previous] = [current, earlier].map((side) =>
      combined(values(side.get(key) ?? []), additive),
    );
    return {
      dimensions: JSON.parse(key),
      value,
      previous,
      change: change(value, previous),
      conversion: null,
    };
  });
  return slices.sort((a, b) => (b.value ?? 0) - (a.value ?? 0));
}

function converted(steps) {
  const firsts = steps.filter((each) => each.dimensions.step?.startsWith("1. "));
  const entered = firsts.length === 1 && firsts[0].value;
  return entered
    ? steps.map((each) => ({ ...each, conversion: round((each.value ?? 0) / entered, 4) }))
    : steps;
}

const values = (rows) => rows.map((row) => row.numeric_value);

function combined(numbers, additive) {
  const known = numbers.filter((each) => each !== null);
  return known.length ? round(sum(known) / (additive ? 1 : known.length), 9) : null;
}

function change(value, previous) {
  return previous && value !== null ? round((value - previous) / Math.abs(previous), 4) : null;
}
