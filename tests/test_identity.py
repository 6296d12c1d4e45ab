"""A hash of a user's code changes with whatever can change its results, and with nothing else."""

import subprocess
import sys

import pytest

from tarstop.identity import code_hash

SOURCE = '''
import threading
from functools import cache, partial
import numpy as np

WEIGHTS = np.array([1.0, 2.0])
WORDS = {"trial", "random", "cohort"}
UNUSED = 1
LOCK = threading.Lock()

def helper(x, power=2):
    return x ** power

@cache
def cached():
    return 3

def scaled(factor):
    return lambda x: factor * x

triple, cube = scaled(3), partial(helper, power=3)

class Base:
    @staticmethod
    def offset():
        return 7

class Mine(Base):
    defaults = {"depth": 4}

    @property
    def size(self):
        return 11

    def score(self, x):
        """Scores."""
        with LOCK:  # a comment
            return [helper(w) for w in WEIGHTS], WORDS, cached(), triple(x), cube(x), np.log, Mine
'''


def hashed(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return code_hash(scope["Mine"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0]", "2.5]"),
        ('"cohort"', '"survey"'),
        ("x ** power", "x * power"),
        ("power=2", "power=4"),
        ("return 3", "return 5"),
        ("scaled(3)", "scaled(4)"),
        ("power=3", "power=5"),
        ("return 7", "return 8"),
        ('"depth": 4', '"depth": 5'),
        ("return 11", "return 12"),
        ("np.log", "np.exp"),
        ("helper(w)", "-helper(w)"),
    ],
)
def test_an_edit_that_matters_changes_it(old, new):
    assert hashed(SOURCE.replace(old, new)) != hashed(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [("a comment", "another"), ("Scores.", "Ranks."), ("UNUSED = 1", "\n\nUNUSED = 2")],
)
def test_other_edits_do_not(old, new):
    assert old in SOURCE
    assert hashed(SOURCE.replace(old, new)) == hashed(SOURCE)


def test_it_is_the_same_in_another_process():
    script = f"{SOURCE}\nfrom tarstop.identity import code_hash\nprint(code_hash(Mine))"
    assert subprocess.check_output([sys.executable, "-Pc", script], text=True).strip() == hashed(
        SOURCE
    )


def test_it_follows_the_users_other_modules(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    hashes = set()
    for source in (
        "import my_tools\ndef Mine(): return my_tools.f()",
        "def Mine():\n import my_tools\n return my_tools.f()",
    ):
        for value in (1, 20):
            (tmp_path / "my_tools.py").write_text(f"def f(): return {value}")
            sys.modules.pop("my_tools", None)
            hashes.add(hashed(source))
    sys.modules.pop("my_tools", None)
    assert len(hashes) == 4
