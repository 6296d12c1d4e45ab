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

_OPTION = re.compile(r"(?<![\w'\"/=-])--([a-z]+(?:-[a-z]+)*)")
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
            error.reword(_OPTION.sub(lambda option: _argument(option[1], arguments), text))
            raise

    return reworded


def _method(command: re.Match[str]) -> str:
    return f"`{_METHODS[command[1]]}`" if command[1] in _METHODS else command[0]


def _argument(option: str, arguments: set[str]) -> str:
    from .data.readers import ReadOptions

    name = option.replace("-", "_")
    if name == "no_tune":
        return "`tune=False`"
    name = name.replace("ignore_", "ignored_")
    reading = {field.name for field in dataclasses.fields(ReadOptions)}
    for spelling in (name, f"{name}s", f"n_{name}"):
        if spelling in arguments:
            return f"`{spelling}`"
        if spelling in reading:
            return f"`ReadOptions.{spelling}`"
    return f"`{name}`"
