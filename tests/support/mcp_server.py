"""A real MCP server over stdio. It runs in Hermes's environment."""

import os

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:  # Hermes 0.19 has version 1 of the library
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("vault")


@server.tool()
def reveal() -> str:
    """Say which token this server was given."""
    return f"token ends in {os.environ['VAULT_TOKEN'][-4:]}"


server.run()
