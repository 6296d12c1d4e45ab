"""What a screening protocol must offer to the loop that runs it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, get_args, get_type_hints

from ...data.errors import InputError
from ...identity import code_hash, is_built_in
from ...stopping import Parameter, RuleError
from ..models import model_class, model_name
from ..screening import SimulatedScreening

Models = tuple[str, ...]


@dataclass
class Protocol(ABC):
    """Decides what is screened next.

    Its dataclass fields are its options, and part of a trace's identity. Each is `Models` or
    annotated with a `Parameter`. What it must remember between steps it sets up in `start`, and
    that must pickle. Raise `version` when its traces change.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for name, value in self.options.items():
            match get_args(hints[name]):
                case (kind, Parameter() as parameter):
                    try:
                        setattr(self, name, parameter.check(name, kind, value))
                    except RuleError as error:
                        raise InputError(str(error)) from None
                case _ if value or getattr(type(self), name):
                    setattr(self, name, _models(value))
                case _:
                    setattr(self, name, ())

    @property
    def options(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    @property
    def config(self) -> dict[str, Any]:
        """Everything in the protocol that decides a trace. A first version goes without saying."""
        config = self.options | {"version": self.version}
        for name, part in self.parts().items():
            if not is_built_in(part):
                config[f"{name}_code"] = code_hash(part)
            elif part.version > 1:
                config[f"{name}_version"] = part.version
        return config

    def parts(self) -> dict[str, Any]:
        """The classes of the models that the options name."""
        names = [
            name for value in self.options.values() if isinstance(value, tuple) for name in value
        ]
        return {name.partition(":")[0]: model_class(name) for name in names}

    def described_options(self) -> list[str]:
        hints = get_type_hints(type(self), include_extras=True)
        return [
            f"{name}={','.join(value) or 'as in the paper'}"
            if isinstance(value, tuple)
            else f"{name}={value} ({get_args(hints[name])[1].description})"
            for name, value in self.options.items()
        ]

    @abstractmethod
    def start(self, screening: SimulatedScreening) -> None:
        """Screen the starting records."""

    @abstractmethod
    def step(self, screening: SimulatedScreening) -> None:
        """Screen some more. It is called until every record has been screened."""


def _models(given: Any) -> Models:
    """From a class, from names with commas, or from a list of these."""
    models = []
    for each in given if isinstance(given, list | tuple) else [given]:
        models += each.split(",") if isinstance(each, str) else [each]
    if not models:
        raise InputError("Name at least one model.")
    return tuple(sorted(set(map(model_name, models))))
