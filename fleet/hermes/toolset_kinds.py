"""What toolsets can do, as far as hubs and read-only agents are concerned."""

HUB_TOOLSET = "fleet"

PROCESS_TOOLS = ("process", "process_manage")  # its names in Hermes 0.19 and in newer versions

# With these an agent can run programs or write files, on its backend or on the user's machine.
LOCAL_TOOLSETS = ("terminal", "file", "code_execution", "browser", "browser-cdp", "computer_use", "cronjob")
