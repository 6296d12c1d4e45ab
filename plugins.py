"""Rules, models and features that users define in a notebook or a file, without installing them."""

import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from .data.errors import InputError
from .identity import is_built_in, is_installed

Kind = Literal["rule", "model", "features"]

registered: dict[Kind, dict[str, Any]] = {"rule": {}, "model": {}, "features": {}}


def register(plugin: Any) -> str:
    """Make a rule or a subclass of `Model` or `Features` known, and return its name."""
    name = _definition(plugin).__name__.lower()
    registered[plugin.plugin_kind][name] = plugin
    send_by_value(plugin)
    return name


def send_by_value(plugin: Any) -> None:
    """Have workers run the code that was loaded here, even if its file has changed since."""
    import cloudpickle

    module_name = _definition(plugin).__module__
    if module_name in sys.modules and not is_installed(module_name):
        cloudpickle.register_pickle_by_value(sys.modules[module_name])


def load_plugin(file: str | os.PathLike[str]) -> None:
    """Run a Python file, and register its rules, models and features."""
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no plug-in file {file}.")
    # Compiled afresh: Python's cache would miss an edit of the same length within a second.
    module = ModuleType(f"tarstop_plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f" in line {lines[-1]}" if lines else ""
        raise InputError(
            f"The plug-in {file} failed{where}: {type(error).__name__}: {error}"
        ) from error
    plugins = [member for member in vars(module).values() if _is_plugin(member)]
    if not plugins:
        raise InputError(f"{file} defines no @rule function and no subclass of Model or Features.")
    for plugin in plugins:
        register(plugin)


def packed() -> bytes:
    """Everything registered, for `unpack` in another process."""
    import cloudpickle

    return cloudpickle.dumps(registered)


def unpack(content: bytes) -> None:
    import cloudpickle

    registered.update(cloudpickle.loads(content))


def _definition(plugin: Any) -> Any:
    """A rule's function, or the class itself."""
    return plugin if isinstance(plugin, type) else plugin.function


def _is_plugin(member: Any) -> bool:
    kind = getattr(member if isinstance(member, type) else type(member), "plugin_kind", None)
    return (
        kind is not None
        and isinstance(member, type) == (kind != "rule")
        and not getattr(member, "__abstractmethods__", None)
        and not is_built_in(_definition(member))
    )
