"""A review that we rank: `tar screen`."""

from typer import Typer

app = Typer(no_args_is_help=True, help="Screen a review in batches that tarstop ranks.")
