"""A project's own defaults, which `--help` shows. Importing them costs nothing."""

SCREENERS = 1
SECONDS_PER_DECISION = 30
