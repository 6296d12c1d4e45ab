import math

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from tarstop.data.pool import Pool
from tarstop.data.synthetic import synthetic_review
from tarstop.rankings.protocols.live import Live
from tarstop.rankings.signals import RoundScores, short_records, signals
from tarstop.rankings.simulation import Simulation
from tarstop.stopping.designs import SIGNALS


def test_signals_of_a_worked_case():
    # In both folds the top of the unscreened is 0.98, so the includes lead by 0, 0.1 and 50.
    scores = RoundScores(
        held_out=[np.array([0.98, 1.08]), np.array([50.98])],
        unscreened_by_fold=np.tile(np.linspace(0, 1, 101), (2, 1)),
        probabilities=np.full(101, 0.02),
        is_short=np.arange(101) < 10,
        n_screened=99,
        prior_labels=np.array([1, 1, 0], np.int8),
    )
    assert signals(scores) == pytest.approx(
        {
            "n_pool": 200,
            "n_known_includes": 2,
            "n_known_excludes": 1,
            "missed_sharp": 0.5 + 1 / (1 + math.e),
            "missed_soft": 0.5 + 1 / (1 + math.exp(0.4)),
            "expected_left": 2.02,
            "short_share": 10 / 101,
        }
    )


def test_short_records_lack_text_or_else_features():
    records = pl.DataFrame({"record_id": list("abcd"), "title": ["A title"] * 3 + [None]})
    text = Pool("", records.with_columns(abstract=pl.Series(["x" * 900, None, "x" * 400, None])))
    assert short_records(text).tolist() == [False, True, False, True]
    vectors = sparse.csr_array(np.arange(20) < np.array([[20], [20], [2], [9]]))
    bare = Pool("", records.with_columns(title=None, abstract=None), vectors=vectors)
    assert short_records(bare).tolist() == [False, False, True, False]


def test_the_signals_are_those_that_the_shipped_forecast_was_fitted_to():
    """If the ranker or the signals change on purpose, run benchmarks/forecast.py afresh."""
    params = Simulation(synthetic_review(500, 0.1), Live()).run().rounds[8].params
    pinned = [497, 3, 0, 14.72, 17.16, 48.69, 0.06397]
    assert [params[name] for name in SIGNALS] == pytest.approx(pinned, rel=0.02)
