"""Rewords errors for callers in Python: the library's messages name the command line's options."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from .data.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

# Any other word after an option belongs to the sentence, as in "--total that counts".
_VALUE = r"-?\d+\b(?![.,]\d)|'[^']*'|(?:FILE|rows|live|includes|vectors|[a-z]+-\d+)\b"
_OPTION = re.compile(rf"(?<![\w'\"/=-])--([a-z]+(?:-[a-z]+)*)(?:[ =]({_VALUE}))?")
_COMMAND = re.compile(r"`tar(?:stop)? ((?:data |trace |store |screen )?[a-z]+)[^`]*`")
_PROJECT_STEPS = ("init", "next", "record", "status", "add", "export", "report")
_METHODS = {
    "calibrate": "Study.calibrate",
    "check": "check",
    "compare": "Study.compare",
    "data add": "Study.add",
    "data list": "Study.datasets",
    "evaluate": "Study.evaluate",
    "rank": "Study.rank",
    "report": "Study.report",
    **{f"screen {step}": f"Project.{step}" for step in _PROJECT_STEPS},
    "sql": "Study.sql",
    "stop": "Study.stop",
    "status": "Study.status",
    "store merge": "Study.merge",
    "store remove": "Study.remove",
    "trace export": "Study.orders",
    "trace import": "Study.import_orders",
    "trace list": "Study.traces",
}


def in_python_terms(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function's `InputError`s name its arguments where they would name options."""

    @wraps(function)
    def reworded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except InputError as error:
            arguments = set(inspect.signature(function).parameters)
            text = _COMMAND.sub(_method, error.for_command_line)
            error.reword(_OPTION.sub(lambda option: _argument(option, arguments), text))
            raise

    return reworded


def _method(command: re.Match[str]) -> str:
    return f"`{_METHODS[command[1]]}`" if command[1] in _METHODS else command[0]


def _argument(option: re.Match[str], arguments: set[str]) -> str:
    """How an option, and any value that the message gives it, is written in Python."""
    from .data.readers import ReadOptions

    name, value = option[1].replace("-", "_"), option[2]
    if name == "no_tune":
        return "`tune=False`"
    name = name.replace("ignore_", "ignored_")
    reading = {field.name: field.default for field in dataclasses.fields(ReadOptions)}
    for spelling in (name, f"{name}s", f"n_{name}"):
        if spelling in arguments:
            name = spelling
            break
        if spelling in reading:
            if value is None:
                return f"`ReadOptions.{spelling}`"
            text = _literal(value, is_text=True)
            literal = f"[{text}]" if reading[spelling] == () else text
            return f"`ReadOptions({spelling}={literal})`"
    return f"`{name}`" if value is None else f"`{name}={_literal(value, is_text=False)}`"


def _literal(value: str, is_text: bool) -> str:
    if value == "FILE":
        return "..."
    if value.startswith("'") or (value.lstrip("-").isdigit() and not is_text):
        return value
    return repr(value)
