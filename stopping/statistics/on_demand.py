"""Kernels that run as plain Python until compiling them pays.

Loading numba takes half a second, and compiling several more. One verdict needs neither.
"""

import sys
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

PATIENCE_SECONDS = 0.3


class OnDemand:
    """A function and the `helpers` that it calls, written so that Python and numba agree."""

    def __init__(self, function: Callable[..., Any], *helpers: Callable[..., Any]) -> None:
        self._function, self._helpers = function, helpers
        self._seconds_in_python = 0.0

    def __call__(self, *arguments: Any) -> Any:
        if "numba" in sys.modules or self._seconds_in_python > PATIENCE_SECONDS:
            return self.compiled(*arguments)
        start = time.process_time()
        result = self._function(*arguments)
        self._seconds_in_python += time.process_time() - start
        return result

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        from numba.extending import register_jitable

        from .compiled import kernel

        for helper in self._helpers:
            register_jitable(error_model="numpy")(helper)
        return kernel(self._function)
