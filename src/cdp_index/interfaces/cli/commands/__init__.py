"""Every command, under its heading in `--help`, with the module here that defines it.

A module is imported only when one of its commands is needed. It holds a function of the
command's name, decorated with `frame.command` or `frame.group`.
"""

SECTIONS: dict[str, dict[str, str]] = {
    "Find": {
        "search": "search",
        "show": "show",
        "view": "view",
        "context": "context",
        "why": "why",
        "ask": "ai",
        "code": "code",
        "graph": "graph",
        "sql": "sql",
    },
    "Remember": {
        "remember": "remember",
        "memory": "memory",
        "forget": "forget",
    },
    "Feedback and metrics": {
        "feedback": "feedback",
        "analytics": "analytics",
        "ingest": "ingest",
    },
    "Check Markdown": {
        "check": "check",
        "inspect": "inspect",
        "fix": "fix",
        "item": "item",
        "collection": "item",
    },
    "Share": {
        "export": "export",
        "report": "export",
        "publish": "publish",
        "workspace": "workspace",
    },
    "Agents": {
        "connect": "connect",
        "serve": "serve",
        "work": "work",
        "hook": "hook",
        "skill": "skill",
        "transcripts": "transcripts",
    },
    "Set up": {
        "init": "setup",
        "trust": "setup",
        "schema": "setup",
        "completion": "setup",
    },
    "Look after the index": {
        "status": "status",
        "build": "build",
        "doctor": "upkeep",
        "backup": "upkeep",
        "restore": "upkeep",
    },
}
