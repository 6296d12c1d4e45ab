"""Find the records that are one study, and merge searches."""

from .merging import Deduplicated, deduplicate
from .searches import read_searches

__all__ = ["Deduplicated", "deduplicate", "read_searches"]
