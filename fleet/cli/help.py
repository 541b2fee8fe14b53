"""The list of commands, and the layout of `--help`."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

from fleet.cli.options import TAIL
from fleet.cli.pasting import note_inventory
from fleet.cli.plain_values import pass_plain_values

_TASKS = {
    "Get started": ("demo", "add", "import", "init"),
    "Work on hosts": ("chat", "ask", "run", "cp", "log"),
    "Change the fleet": ("list", "rename", "remove", "enroll", "sync", "undo"),
    "Check and connect": ("check", "doctor", "connect", "disconnect"),
    "For other programs": ("schema", "export"),
}
COMMANDS = tuple(name for names in _TASKS.values() for name in names)


class CommandsByTask(TyperGroup):
    """`fleet` itself, whose help has a heading for each task."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pass_plain_values(self, ctx)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        margin = max(map(len, COMMANDS))
        room = formatter.width - margin - 6
        for task, names in _TASKS.items():
            rows = [(name.ljust(margin), self.commands[name].get_short_help_str(room)) for name in names]
            with formatter.section(task):
                formatter.write_dl(rows)


class Command(TyperCommand):
    """A command whose help describes its arguments in words, and not by their Python types."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pass_plain_values(self, ctx)
        rest = super().parse_args(ctx, args)
        note_inventory(ctx.params.get("inventory"))
        return rest

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = ["[OPTIONS]"]
        for parameter in self.params:
            if isinstance(parameter, TyperArgument):
                word = str(parameter.metavar)
                pieces.append(word if parameter.required else f"[{word}]")
        return pieces

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments, options = [], []
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                if parameter.help:
                    arguments.append((parameter.metavar, parameter.help))
            elif row := parameter.get_help_record(ctx):
                options.append(row)
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class CommandWithTail(Command):
    """Keeps the words after `--` apart from the selectors before it."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND" if self.name == "run" else "[-- ARGS]"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta[TAIL] = args[:split], args[split + 1 :]
        return super().parse_args(ctx, args)
