// MCP over Streamable HTTP, with no session: each request is answered alone, as JSON.

import { HANDSHAKE_VERSIONS, INSTRUCTIONS, MODERN_VERSIONS, SERVER, TOOLS } from "./constants.js";
import { Failure } from "./errors.js";
import { audienceOf, checkOrigin, readBody } from "./gate.js";
import { isObject } from "./text.js";
import { callTool } from "./tools.js";

const MAX_BODY_BYTES = 256 * 1024;
const META = "io.modelcontextprotocol/";
const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;
const HEADER_MISMATCH = -32020;
const UNSUPPORTED_VERSION = -32022;

const ABOUT = { capabilities: { tools: {} }, instructions: INSTRUCTIONS };
// Some hosts ask for the empty lists whatever the capabilities say.
const LISTS = {
  "tools/list": () => ({ tools: TOOLS }),
  "resources/list": () => ({ resources: [] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "prompts/list": () => ({ prompts: [] }),
};
const HANDSHAKE_METHODS = {
  ...LISTS,
  "tools/call": callTool,
  ping: () => ({}),
  initialize: ({ protocolVersion: asked }) => ({
    protocolVersion: HANDSHAKE_VERSIONS.includes(asked) ? asked : HANDSHAKE_VERSIONS.at(-1),
    serverInfo: SERVER,
    ...ABOUT,
  }),
};
const MODERN_METHODS = {
  ...LISTS,
  "tools/call": callTool,
  "server/discover": () => ({ supportedVersions: MODERN_VERSIONS, ...ABOUT }),
};

export async function serveMcp(request, env) {
  checkOrigin(request, env);
  const audience = await audienceOf(request, env);
  if (!/^application\/json\b/i.test(request.headers.get("Content-Type") ?? "")) {
    throw new Failure("usage", "The Content-Type must be application/json.", "", 415);
  }
  const body = await readBody(request, MAX_BODY_BYTES);
  let message;
  try {
    message = JSON.parse(new TextDecoder().decode(body));
  } catch {
    return refusal(null, { code: PARSE_ERROR, message: "The body is not JSON." });
  }
  if (!isMessage(message)) {
    return refusal(null, { code: INVALID_REQUEST, message: "Send one JSON-RPC 2.0 request." });
  }
  if (!("id" in message)) return new Response(null, { status: 202 });
  return answer(message, request.headers, { env, audience });
}

async function answer({ id, method, params }, headers, caller) {
  params ??= {};
  const version = headers.get("MCP-Protocol-Version");
  const isModern = version !== null && !HANDSHAKE_VERSIONS.includes(version);
  const fault = isModern && envelopeFault(method, params, headers);
  if (fault) return refusal(id, fault);
  const methods = isModern ? MODERN_METHODS : HANDSHAKE_METHODS;
  if (!Object.hasOwn(methods, method)) {
    const error = { code: METHOD_NOT_FOUND, message: "Method not found" };
    return refusal(id, error, isModern ? 404 : 200);
  }
  if (
    method === "tools/call" &&
    (typeof params.name !== "string" || !isObject(params.arguments ?? {}))
  ) {
    const error = { code: INVALID_PARAMS, message: "Give a tool's `name` and its `arguments`." };
    return refusal(id, error, isModern ? 400 : 200);
  }
  const result = await methods[method](params, caller);
  if (isModern) {
    Object.assign(result, { resultType: "complete", _meta: { [`${META}serverInfo`]: SERVER } });
    if (method !== "tools/call") Object.assign(result, { ttlMs: 0, cacheScope: "private" });
  }
  return Response.json(
    { jsonrpc: "2.0", id, result },
    { headers: { "Cache-Control": "no-store" } },
  );
}

function isMessage(message) {
  return (
    message?.jsonrpc === "2.0" &&
    typeof message.method === "string" &&
    isObject(message.params ?? {}) &&
    ["string", "number", "undefined"].includes(typeof message.id)
  );
}

// With no handshake, each request names its revision, and its headers repeat what it asks.
function envelopeFault(method, params, headers) {
  const requested = headers.get("MCP-Protocol-Version");
  if (!MODERN_VERSIONS.includes(requested)) {
    const data = { supported: MODERN_VERSIONS, requested };
    return { code: UNSUPPORTED_VERSION, message: "Unsupported protocol version", data };
  }
  const version = params._meta?.[`${META}protocolVersion`];
  if (!version || !params._meta[`${META}clientCapabilities`]) {
    const message = "params._meta must name the protocol version and the client's capabilities.";
    return { code: INVALID_PARAMS, message };
  }
  const isMisnamed = method === "tools/call" && headers.get("Mcp-Name") !== params.name;
  if (version !== requested || headers.get("Mcp-Method") !== method || isMisnamed) {
    return { code: HEADER_MISMATCH, message: "The MCP headers do not match the body." };
  }
  return null;
}

function refusal(id, error, status = 400) {
  return Response.json({ jsonrpc: "2.0", id, error }, { status });
}
