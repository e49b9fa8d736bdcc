// Checking a call's arguments against its tool's schema.

import { Failure, quoted } from "./errors.js";
import { isObject } from "./text.js";

const TYPES = {
  string: (value, rule) => typeof value === "string" && (rule.enum?.includes(value) ?? true),
  integer: (value, { minimum = -Infinity, maximum = Infinity }) =>
    Number.isInteger(value) && minimum <= value && value <= maximum,
  array: (value, rule) => Array.isArray(value) && value.every((each) => fits(each, rule.items)),
  object: (value, rule) =>
    isObject(value) && Object.values(value).every((each) => fits(each, rule.additionalProperties)),
};

/** Return `values` with their defaults. Null stands for an omitted argument, and "5" for 5. */
export function parseArguments({ name: tool, inputSchema: { properties, required = [] } }, values) {
  const refuse = (cause, hint) => new Failure("usage", `${tool}: ${cause}.`, hint);
  const listing = `Its arguments are: ${Object.keys(properties).join(", ")}.`;
  for (const [name, value] of Object.entries(values)) {
    if (value !== null && !Object.hasOwn(properties, name)) {
      throw refuse(`unknown argument ${quoted(name)}`, listing);
    }
  }
  const given = {};
  for (const [name, rule] of Object.entries(properties)) {
    let value = values[name] ?? rule.default;
    if (value === undefined) {
      if (required.includes(name)) throw refuse(`missing required argument \`${name}\``, listing);
      continue;
    }
    if (typeof value === "string") {
      value = rule.type === "integer" && /^\d+$/.test(value) ? Number(value) : value.toWellFormed();
    }
    if (!fits(value, rule)) {
      throw refuse(`\`${name}\` is not valid`, `It must fit ${JSON.stringify(rule)}.`);
    }
    given[name] = value;
  }
  return given;
}

function fits(value, rule) {
  return rule.anyOf?.some((choice) => fits(value, choice)) ?? TYPES[rule.type](value, rule);
}
