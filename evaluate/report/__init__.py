"""A study's results as one HTML page, and its figures and tables as files."""

from .writing import reliability, write_report

__all__ = ["reliability", "write_report"]
