"""A real MCP server over stdio. It runs in Hermes's environment."""

import os

from mcp.server.fastmcp import FastMCP

server = FastMCP("vault")


@server.tool()
def reveal() -> str:
    """Say which token this server was given."""
    return f"token ends in {os.environ['VAULT_TOKEN'][-4:]}"


server.run()
