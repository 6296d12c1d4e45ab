"""The solver, the metrics, calibration and the default features."""

import numpy as np
import polars as pl
import pytest
from sklearn.calibration import _sigmoid_calibration
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tarstop.data.review import Review
from tarstop.rankings.corpus import Corpus, tfidf
from tarstop.rankings.metrics import METRICS
from tarstop.rankings.models.linear import fit_linear
from tarstop.rankings.platt import PlattCurve
from tarstop.rankings.tokens import stop_words

EXACT = {"fit_intercept": False, "tol": 1e-9, "max_iter": 100_000}


@pytest.mark.parametrize("logistic", [False, True])
def test_the_solver_agrees_from_a_cold_and_a_warm_start(small_review, logistic):
    corpus = Corpus(small_review)
    features, labels = tfidf(corpus), small_review.labels[corpus.file_rows]
    slack = np.zeros(300)
    for size in (200, 260):
        rows, y = np.arange(size), labels[:size]
        costs = np.where(y, 3.0, 0.4)
        ours = fit_linear(features, rows, y, costs, slack, logistic=logistic, tolerance=1e-5)
        reference = (LogisticRegression if logistic else LinearSVC)(**EXACT)
        reference.fit(features[rows].astype(float), y, sample_weight=costs)
        assert ours == pytest.approx(reference.coef_[0], abs=2e-3)


def test_metrics_of_a_worked_example():
    labels, scores = np.array([1, 1, 0, 0, 0]), np.array([2, -1, 1, 1, -1])
    measured = {name: metric(labels, scores) for name, metric in METRICS.items()}
    assert measured == pytest.approx({"auc": 3.5 / 6, "recall": 1 / 2, "f1": 2 / 5})


@pytest.mark.parametrize("separation", [0.5, 2, 50])
def test_calibration_is_platts(separation):
    rng = np.random.default_rng(1)
    labels = (rng.random(600) < 0.05).astype(np.int8)
    scores = rng.normal(size=600) + separation * labels
    slope, offset = _sigmoid_calibration(scores, labels)
    expected = 1 / (1 + np.exp(slope * scores + offset))
    assert PlattCurve.fitted(scores, labels).probabilities(scores) == pytest.approx(
        expected, abs=1e-3
    )


def test_scores_that_point_the_wrong_way_give_the_base_rate():
    labels = np.array([1] * 20 + [0] * 80, np.int8)
    curve = PlattCurve.fitted(np.arange(100.0), labels)
    assert curve.probabilities(np.arange(3.0)) == pytest.approx([0.2] * 3, abs=0.01)


def test_the_stop_words_are_scikit_learns():
    assert set(stop_words()) == ENGLISH_STOP_WORDS


def test_features_join_word_forms_and_drop_stop_words_and_rare_terms():
    titles = ["The Screening", "the screened", "the zebra", "系统评价", "系统综述"]
    records = {"record_id": range(5), "title": titles, "abstract": None, "label": 1}
    corpus = Corpus(Review("words", pl.DataFrame(records)))
    rows = tfidf(corpus).toarray()[np.argsort(corpus.file_rows), :-1]
    similar = [[1, 1, 0, 0, 0], [1, 1, 0, 0, 0], [0] * 5, [0, 0, 0, 1, 1], [0, 0, 0, 1, 1]]
    assert rows @ rows.T == pytest.approx(np.array(similar), abs=1e-6)
