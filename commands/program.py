"""The program's name in what it prints: `tar` only where that word is known to run tarstop."""

import re
import shutil
import sys
from pathlib import Path
from typing import Any

# A command stands in backticks, or indented on a line of its own; "coal tar" is neither.
_COMMAND = re.compile(r"(`|^ +)tar(?= [a-z-])(?! xzf)", re.MULTILINE)


def program_name() -> str:
    """`tar` if the user started us as the `tar` that is first on PATH, and otherwise `tarstop`."""
    started, first = Path(sys.argv[0]), shutil.which("tar")
    if started.stem == "tar" and first and Path(first).parent.resolve() == started.parent.resolve():
        return "tar"
    return "tarstop"


def with_program_name(message: str) -> str:
    """The message with each command that it suggests in a form that the user can type."""
    return _COMMAND.sub(rf"\g<1>{program_name()}", message) if "tar " in message else message


def name_program_in_help(command: Any) -> None:
    """Apply `with_program_name` to the help of a Click command, its options and subcommands."""
    for part in (command, *command.params):
        if text := getattr(part, "help", None):
            part.help = with_program_name(text)
    for subcommand in getattr(command, "commands", {}).values():
        name_program_in_help(subcommand)
