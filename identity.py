"""A hash that follows a user's code, so that results of an edited plug-in are never reused.

It covers the compiled code of a function or class, and every helper, constant and object of the
user's that this code names. Comments, docstrings and layout do not count. Installed libraries count
by name only, and files that the code reads do not count.
"""

import dataclasses
import dis
import hashlib
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

# What Python itself adds to a class, and what does not change its behaviour.
_BOOKKEEPING = {
    "__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__firstlineno__",
    "__static_attributes__", "__abstractmethods__", "_abc_impl", "__slotnames__",
    "__dataclass_fields__", "__dataclass_params__", "__annotate_func__", "__annotations_cache__",
}  # fmt: skip


def is_built_in(definition: Any) -> bool:
    """Whether a function or class is part of tarstop."""
    return _package(definition.__module__) == __package__


def is_installed(module_name: str | None) -> bool:
    """Whether a module is part of tarstop, of Python or of an installed library."""
    package = _package(module_name)
    if package == __package__ or package in sys.stdlib_module_names:
        return True
    if package in sys.modules:
        file = getattr(sys.modules[package], "__file__", None)
    else:
        file = getattr(package and find_spec(package), "origin", None)
    return package != "__main__" and bool(
        {"site-packages", "dist-packages"} & {*Path(file or "").parts}
    )


def code_hash(definition: Any, *also: Any) -> str:
    """Twelve hex digits for a function or class, and any values that go `also` with it."""
    return _Hasher(_package(definition.__module__), []).digest((definition, also))[:12]


def _package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


class _Hasher(pickle.Pickler):
    """Pickles values to hash them, with a stand-in for what pickle would only name."""

    def __init__(self, own_package: str, seen: list[Any]) -> None:
        self.output = io.BytesIO()
        super().__init__(self.output, protocol=4)
        self.fast = True  # else equal values pickle differently when they are one object
        self.own_package, self.seen = own_package, seen

    def digest(self, value: Any) -> str:
        hasher = _Hasher(self.own_package, self.seen)
        try:
            hasher.dump(value)
        except (pickle.PicklingError, TypeError, ValueError, AttributeError, RecursionError):
            return type(value).__qualname__  # such as a lock or an open connection
        return hashlib.sha256(hasher.output.getvalue()).hexdigest()

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, set | frozenset):
            return sorted(map(self.digest, obj))
        if isinstance(obj, CodeType):
            return obj.co_code, obj.co_consts, obj.co_names, obj.co_exceptiontable
        if isinstance(obj, ModuleType):
            return obj.__name__
        if isinstance(obj, FunctionType | type):
            return self._definition(obj)
        if isinstance(obj, property):
            return obj.fget, obj.fset
        if isinstance(obj, cached_property):
            return [obj.func]
        if hasattr(type(obj), "__get__") and hasattr(obj, "__wrapped__"):
            return [obj.__wrapped__]  # a static, class, cached or compiled function
        if dataclasses.is_dataclass(obj):
            return type(obj), [getattr(obj, f.name, None) for f in dataclasses.fields(obj)]
        return None

    def _is_users(self, module_name: str | None) -> bool:
        return _package(module_name) == self.own_package or not is_installed(module_name)

    def _definition(self, definition: FunctionType | type) -> Any:
        if not self._is_users(definition.__module__):
            return definition.__qualname__, getattr(definition, "version", None) if is_built_in(
                definition
            ) else None
        if definition in self.seen:
            return definition.__name__
        self.seen.append(definition)
        if isinstance(definition, type):
            members = {k: v for k, v in vars(definition).items() if k not in _BOOKKEEPING}
            return definition.__bases__, self._digests(members)
        code = definition.__code__
        constants = tuple(c for c in code.co_consts if c is not definition.__doc__)
        names = {name for each in _with_nested(code) for name in each.co_names}
        values = dict(self._named(definition.__globals__, names))
        for module in self._imported(code, definition.__globals__.get("__package__")):
            values.update(self._named(vars(module), names, f"{module.__name__}."))
        for name, cell in zip(code.co_freevars, definition.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                values[name] = cell.cell_contents
        defaults = definition.__defaults__, definition.__kwdefaults__
        return code.replace(co_consts=constants), self.digest(defaults), self._digests(values)

    def _named(
        self, scope: dict[str, Any], names: set[str], prefix: str = ""
    ) -> Iterator[tuple[str, Any]]:
        """The values of these names in a scope, and in the user's modules that are among them."""
        for name in sorted(names & scope.keys()):
            value = scope[name]
            yield prefix + name, value
            if isinstance(value, ModuleType) and self._is_users(value.__name__):
                yield from self._named(vars(value), names - {name}, f"{prefix}{name}.")

    def _imported(self, code: CodeType, package: str | None) -> Iterator[ModuleType]:
        """The user's modules that a function imports only when it runs."""
        for each in _with_nested(code):
            for step in dis.get_instructions(each):
                if step.opname == "IMPORT_NAME":
                    for name in (
                        (step.argval, f"{package}.{step.argval}") if package else (step.argval,)
                    ):
                        with suppress(ImportError, ValueError):
                            if self._is_users(name):
                                yield import_module(name)

    def _digests(self, values: dict[str, Any]) -> list[tuple[str, str]]:
        return [(name, self.digest(values[name])) for name in sorted(values)]


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)
