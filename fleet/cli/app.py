"""The commands, in the order of `fleet --help`. Each imports its work when it runs, to start fast."""

from typing import Annotated

import typer

from fleet import __version__
from fleet.cli import agents, check, connect, demo, inventory, run, sync
from fleet.cli.options import CommandWithTail

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fleet {__version__}")
        raise typer.Exit


@app.callback()
def fleet(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """One inventory, one Hermes Agent profile per SSH host, and proof that each one works.

    \b
    Examples:
      fleet demo                 see it work, on throwaway servers
      fleet init pi@nas.lan      or: fleet import ssh-config
      fleet sync && fleet check
      hermes -p nas chat
    """


app.command("demo")(demo.demo)
app.command("init")(inventory.init)
app.command("import")(inventory.import_hosts)
app.command("enroll")(connect.enroll)
app.command("list")(inventory.list_hosts)
app.command("schema")(inventory.schema)
app.command("sync")(sync.sync)
app.command("undo")(sync.undo)
app.command("check")(check.check)
app.command("doctor")(agents.doctor)
app.command("connect")(connect.connect)
app.command("disconnect")(connect.disconnect)
app.command("run", cls=CommandWithTail)(run.run)
app.command("chat", cls=CommandWithTail)(agents.chat)
app.command("ask")(agents.ask)
app.command("export")(agents.export)
