"""What can be known of a profile's MCP servers without starting them."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, warning
from fleet.hermes.home import ENV, Home
from fleet.hermes.models.logins import has_mcp_login
from fleet.hermes.models.variables import references
from fleet.hermes.vaults import may_supply
from fleet.trees import Tree, table


def unset_variable(home: Home, variable: str) -> Finding:
    fix = Fix(f"Add {variable}=... to {files.tilde(home.root / ENV)}, then run", "fleet sync")
    return Finding(Cause.SECRET_MISSING, f"{variable} is not set in the profile.", fix)


def server_findings(home: Home, folder: Path, config: Tree, env: Mapping[str, str]) -> Iterator[Finding]:
    for name, server in table(config.get("mcp_servers")).items():
        if not table(server) or server.get("enabled") is False:
            continue
        about = f"MCP server {name}:"
        command = str(server.get("command") or "")
        if unset := [variable for variable in references(server) if not may_supply(config, variable)]:
            finding = unset_variable(home, unset[0])
            yield finding._replace(detail=f"{about} {finding.detail}")
        elif server.get("auth") == "oauth" and not has_mcp_login(folder, str(name)):
            yield warning(
                Cause.LOGIN_NEEDED,
                f"{about} the profile has not logged in yet.",
                Fix(command=f"hermes -p {folder.name} mcp login {shlex.quote(str(name))}"),
            )
        elif (
            command
            and "${" not in command
            and not shutil.which(
                os.path.expanduser(command), path=table(server.get("env")).get("PATH", env.get("PATH"))
            )
        ):
            yield warning(
                Cause.NOT_TESTED,
                f"{about} {command} is not on this machine's PATH, where it must run.",
                Fix("Install it, or give its full path."),
            )
        else:
            yield warning(
                Cause.NOT_TESTED,
                f"{about} its settings are whole, but fleet does not call it.",
                Fix(command=f"hermes -p {folder.name} mcp test {shlex.quote(str(name))}"),
            )
