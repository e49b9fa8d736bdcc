"""`serve --http`: the gate, MCP over HTTP and WebSocket, the webhook and monitoring."""
