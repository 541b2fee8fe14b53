"""Put the commands together."""

from importlib import import_module
from typing import Annotated

import typer

from fleet import __version__
from fleet.cli.help import COMMANDS, Command, CommandsByTask, CommandWithTail

# Each command is the function of its name in the module of its name. Python reserves two of the names.
_IN_PYTHON = {"import": "import_hosts", "list": "list_hosts"}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fleet {__version__}")
        raise typer.Exit


def fleet(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """One inventory, one Hermes Agent profile per SSH host, and proof that each one works.

    \b
    Examples:
      fleet demo              see it work, on throwaway servers
      fleet add pi@nas.lan    or: fleet import ssh-config
      fleet chat nas
      fleet help run          more about one command
    """


def build_app(first_word: str) -> typer.Typer:
    """Typer prepares every command that it is given, so it gets only the one that is asked for."""
    app = typer.Typer(
        callback=fleet,
        cls=CommandsByTask,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        function = _IN_PYTHON.get(name, name)
        command = getattr(import_module(f"fleet.cli.{function}"), function)
        app.command(name, cls=CommandWithTail if name in ("run", "chat") else Command)(command)
    return app
