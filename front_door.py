"""`tarstop.check`: the live check, with errors in Python's terms."""

from .evaluate import live
from .python_errors import in_python_terms

check = in_python_terms(live.check)
