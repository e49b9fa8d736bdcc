"""The MCP server: its tools, and the transports that carry it."""
