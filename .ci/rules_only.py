"""Check that the rules work with only NumPy, SciPy and numba beside them."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec

from tarstop import stopping

assert not find_spec("polars"), "this is not an install of the rules alone"
for module in pkgutil.walk_packages(stopping.__path__, "tarstop.stopping."):
    import_module(module.name)

labels = [1, 1, 0] * 30 + [1, 0, 0, 0, 0] * 10 + [0] * 800
assert stopping.cmh(labels, n_total=1000).stop
assert not stopping.cmh(labels[:200], n_total=1000, bias=2).stop
assert stopping.calibrated(labels, n_total=1000).stop  # reads a file from the wheel
assert stopping.verdict(labels, n_total=1000).stop
assert not stopping.verdict(labels[:200], n_total=1000).stop
