// A delivery's rating, from 1 to 5. It follows knowledge/feedback/mapping.py, but guesses less.

import { SCALES } from "./constants.js";

/** Return the answer to the form's rating question, or null if that is not plain to see. */
export function ratingOf({ definition, answers }, form) {
  const fields = flattened(definition?.fields).filter((field) => {
    return SCALES.includes(field.type) && !form.drop.some((name) => isNamed(field, name));
  });
  const field = form.rating
    ? fields.find((each) => isNamed(each, form.rating))
    : SCALES.flatMap((type) => fields.filter((each) => each.type === type))[0];
  const value = field && list(answers).find((each) => each.field?.id === field.id)?.number;
  if (typeof value !== "number") return null;
  const [low, high] = scaleOf(field, value);
  return low <= value && value <= high && low < high
    ? Math.floor(1.5 + (4 * (value - low)) / (high - low))
    : null;
}

const list = (value) => (Array.isArray(value) ? value.filter(Boolean) : []);

function flattened(fields) {
  return list(fields).flatMap((field) => [field, ...flattened(field.properties?.fields)]);
}

function isNamed({ id, ref, title }, name) {
  return name === id || name === ref || loose(name) === loose(String(title));
}

function loose(title) {
  const plain = title
    .replace(/\{\{[^{}]*\}\}/g, "…")
    .replaceAll("’", "'")
    .replace(/[*_]/g, "");
  return plain
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/[?:. ]+$/, "")
    .trim();
}

function scaleOf({ type, title, properties }, value) {
  if (type === "nps") return [0, 10];
  if (properties?.steps) {
    const low = type === "rating" || properties.start_at_one ? 1 : 0;
    return [low, low + properties.steps - 1];
  }
  // A delivery may leave the steps out.
  const stated = /\b([01]) ?(?:-|–|to|and) ?(10|[3-9])\b/.exec(title)?.slice(1).map(Number);
  if (stated && stated[0] <= value && value <= stated[1]) return stated;
  return type === "rating" ? [1, value <= 5 ? 5 : 10] : [0, 10];
}
