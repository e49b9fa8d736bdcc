// Written by `cdp-index connect opencode`, which replaces this file. Delete this line to keep edits.
// OpenCode has plugins in place of hooks, so this sends its events to `cdp-index hook opencode`.
import { execFile, spawnSync } from "node:child_process"

const PROGRAM = "cdp-index"
const ARGS = ["hook", "opencode"]
const TOOLS = new Set(["read", "edit", "write", "apply_patch", "bash"])

export const CdpIndex = async ({ directory }) => {
  // OpenCode loads the user's copy and the project's, and one is enough.
  const served = (globalThis[Symbol.for("cdp-index.folders")] ??= new Set())
  if (served.has(directory)) return {}
  served.add(directory)

  const options = { cwd: directory, timeout: 10_000 }
  const open = new Set()
  const busy = new Set()
  const compacted = new Set()
  const parents = new Map()

  const payload = (name, id, fields) =>
    JSON.stringify({ hook_event_name: name, session_id: id, cwd: directory, ...fields })

  // Any fault gives no context, so that a clone without cdp-index works as before.
  const ask = (name, id, fields) =>
    new Promise((resolve) => {
      const child = execFile(PROGRAM, ARGS, options, (_, output) => resolve(output))
      child.stdin.on("error", () => {}).end(payload(name, id, fields))
    })
      .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
      .catch(() => "")

  // This blocks, because `opencode run` exits without waiting for an event's handlers.
  const tell = (name, id) => spawnSync(PROGRAM, ARGS, { ...options, input: payload(name, id) })

  const end = (id) => open.delete(id) && tell("SessionEnd", id)

  return {
    "chat.message": async ({ sessionID: id }, { message, parts }) => {
      // A subagent must not take the handoff.
      if (parents.has(id) || !parts.length) return
      const said = []
      const source = compacted.delete(id) ? "compact" : open.has(id) ? "" : "startup"
      open.add(id)
      busy.add(id)
      if (source) said.push(await ask("SessionStart", id, { source }))
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      said.push(await ask("UserPromptSubmit", id, { prompt: typed.map((p) => p.text).join("\n") }))
      const text = said.filter(Boolean).join("\n\n")
      // Parts are kept in the order of their ids.
      const place = { id: `${parts.at(-1).id}z`, sessionID: id, messageID: message.id }
      if (text) parts.push({ ...place, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ tool, sessionID: id, args }, result) => {
      if (!TOOLS.has(tool) || !result) return
      const exit = result.metadata?.exit
      const context = await ask("PostToolUse", parents.get(id) ?? id, {
        agent_id: parents.has(id) ? id : undefined,
        tool_name: tool,
        tool_input: { file_path: args?.filePath, command: args?.command ?? args?.patchText },
        tool_response: { exit_code: exit },
        is_interrupt: tool === "bash" && typeof exit !== "number",
      })
      if (context) result.output += `\n\n${context}`
    },

    event: async ({ event: { type, properties } }) => {
      const { sessionID: id, info } = properties ?? {}
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID)
      else if (type === "session.compacted") compacted.add(id)
      else if (type === "session.deleted") end(info.id)
      else if (type === "session.idle" && busy.delete(id)) tell("Stop", id)
      // OpenCode compacts and goes on after an overflow.
      else if (type === "session.error" && properties.error?.name !== "ContextOverflowError")
        busy.delete(id) && tell("StopFailure", id)
    },

    dispose: async () => {
      served.delete(directory)
      open.forEach(end)
    },
  }
}
