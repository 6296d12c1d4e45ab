"""Numbers and lists as they are written in the sentences about results."""

from collections.abc import Iterable


def percent(share: float) -> str:
    """A share, such as a target, with all of its digits: `97.5%`."""
    return f"{100 * share:.9g}%"


def counted(number: int, noun: str) -> str:
    """`1 review` or `26 reviews`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def in_series(names: Iterable[str], most: int = 8) -> str:
    """`A, B and C`, ending in `and 4 more` past `most` names."""
    words = list(names)
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def name_and_version() -> str:
    """`tarstop 1.2.3`."""
    from importlib.metadata import version  # slow, and most results do without

    return f"tarstop {version('tarstop')}"
