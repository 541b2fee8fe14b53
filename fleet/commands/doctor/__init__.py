"""Will the profiles' models, keys and MCP servers work?"""
