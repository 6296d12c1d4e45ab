"""Turns a caller's lists into arrays, or says what is wrong with them."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import RuleError

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view


def numbers(name: str, values: ArrayLike, ndim: int = 1) -> NDArray[Any]:
    # Converting would drop the mask, and leave whatever values lie under it.
    if type(values) is not np.ndarray and np.any(getattr(values, "_mask", False)):
        raise RuleError(f"{name} must have no masked values. Leave those records out.")
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.empty(())
    if array.ndim != ndim or array.dtype.kind not in "biuf":
        shape = "a flat list" if ndim == 1 else "a table"
        raise RuleError(f"{name} must be {shape} of numbers, without text or None.")
    return array


def binary(name: str, values: ArrayLike) -> Ints:
    if isinstance(values, list):
        with suppress(TypeError, ValueError):
            values = np.frombuffer(bytes(values), np.uint8)  # five times as fast as np.asarray
    array = numbers(name, values)
    if np.count_nonzero(array) != np.count_nonzero(array == 1):
        at = int(((array != 0) & (array != 1)).argmax())
        raise RuleError(f"{name} must be 0 or 1, but number {at + 1} is {array[at]}.")
    return read_only(array.astype(np.int64))


def count(name: str, value: Any, most: int) -> int:
    if not isinstance(value, Real) or not 0 <= float(value) <= most or float(value) % 1:
        raise RuleError(f"{name} must be a whole number from 0 to {most}, not {value!r}.")
    return int(value)  # pyright: ignore[reportArgumentType]


def probabilities(name: str, values: ArrayLike, size: int, gaps: bool = False) -> NDArray[Any]:
    array = numbers(name, values)
    if len(array) != size:
        raise RuleError(f"{name} must hold {size} values, not {len(array)}.")
    if not (((array >= 0) & (array <= 1)) | (gaps & np.isnan(array))).all():
        raise RuleError(f"{name} must be probabilities, from 0 to 1.")
    return array


def counts(name: str, values: ArrayLike, most: int, ndim: int = 1) -> Ints:
    array = numbers(name, values, ndim)
    if (array % 1).any() or (array < 0).any() or (array > most).any():
        raise RuleError(f"{name} must be whole numbers from 0 to {most}.")
    return read_only(array.astype(np.int64))
