"""Merging searches: `tar data dedupe`."""

from typer import Typer

app = Typer()
