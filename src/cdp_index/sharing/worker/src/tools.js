// Calling a tool: its reply is bounded in size, and marked as data.

import { analytics } from "./analytics.js";
import { parseArguments } from "./arguments.js";
import { DATA_MARK, MAX_REPLY_BYTES, TOOLS } from "./constants.js";
import { View } from "./database.js";
import { Failure, quoted } from "./errors.js";
import { feedback } from "./feedback.js";
import { search } from "./search.js";
import { show } from "./show.js";
import { cut, isObject, utf8 } from "./text.js";

const RUN = { search, show, feedback, analytics };

export async function callTool({ name, arguments: values }, { env, audience }) {
  try {
    const tool = TOOLS.find((each) => each.name === name);
    if (!tool) {
      const hint = `This hosted copy is read-only. Use: ${Object.keys(RUN).join(", ")}.`;
      throw new Failure("usage", `There is no tool ${quoted(name)}.`, hint);
    }
    const given = parseArguments(tool, values ?? {});
    const view = await View.open(env, audience, given.project);
    return result(bounded({ caution: DATA_MARK, ...(await RUN[name](view, given)) }), false);
  } catch (error) {
    return result(Failure.from(error).content(), true);
  }
}

function result(content, isError) {
  const text = JSON.stringify(content);
  return { content: [{ type: "text", text }], structuredContent: content, isError };
}

function bounded(whole) {
  let content = whole;
  let longest = MAX_REPLY_BYTES;
  while (utf8(JSON.stringify(content)).length > MAX_REPLY_BYTES && longest > 100) {
    longest = Math.floor((longest * 2) / 3);
    content = { ...shortened(whole, longest), truncated: true };
  }
  return content;
}

// Strings shrink to `longest` characters, and collections in proportion.
function shortened(value, longest) {
  if (typeof value === "string") return cut(value, longest + 1);
  if (Array.isArray(value))
    return value.slice(0, longest / 10).map((each) => shortened(each, longest));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).slice(0, longest / 2);
  return Object.fromEntries(
    entries.map(([key, each]) => [cut(key, 200), shortened(each, longest)]),
  );
}
