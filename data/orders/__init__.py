"""Complete screening orders from, and for, other systems. They hold labels and ids, no text."""

from .layout import ImportedOrder
from .reading import read_orders
from .writing import order_table, write_trec

__all__ = ["ImportedOrder", "order_table", "read_orders", "write_trec"]
