"""The protocols' own classifiers and features, against scikit-learn's."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from tarstop.data.synthetic import synthetic_review
from tarstop.rankings.corpus import Corpus
from tarstop.rankings.features.words import word_tfidf
from tarstop.rankings.models.committee import Boosting, Forest, NaiveBayes, class_weights, resampled
from tarstop.rankings.models.word_logistic import WordLogistic
from tarstop.rankings.protocols.learner import Learner

TERMS = 500


@pytest.fixture(scope="module")
def corpus_and_labels():
    review = synthetic_review(400, 0.2)
    corpus = Corpus(review)
    return corpus, review.labels[corpus.file_rows]


def probabilities(ours, theirs, corpus, labels, **params):
    """Train both classifiers on the same resampled records, and score all records with each."""
    copies = resampled(labels[:200], np.random.default_rng(0))
    features, rows = word_tfidf(corpus, TERMS), np.arange(200).repeat(copies)
    expected = theirs.fit(features[rows], labels[rows]).predict_proba(features)[:, 1]
    learner = Learner("ours", ours, {"terms": TERMS} | params)
    return expit(learner.scores(corpus, rows, labels[rows])), expected


@pytest.mark.parametrize(("terms", "options"), [(0, {"max_df": 0.9}), (10**6, {"min_df": 2})])
def test_features(corpus_and_labels, terms, options):
    corpus, _ = corpus_and_labels
    expected = TfidfVectorizer(stop_words="english", **options).fit_transform(corpus.texts)
    assert abs(word_tfidf(corpus, terms) - expected).max() < 1e-6
    assert word_tfidf(corpus, TERMS).shape == (400, TERMS)


def test_logistic_regression(corpus_and_labels):
    pair = WordLogistic(), LogisticRegression(tol=1e-8)
    ours, expected = probabilities(*pair, *corpus_and_labels)
    assert ours == pytest.approx(expected, abs=0.01)


def test_naive_bayes(corpus_and_labels):
    ours, expected = probabilities(NaiveBayes(), MultinomialNB(alpha=3.822), *corpus_and_labels)
    assert ours == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore:Converting data")
def test_boosting(corpus_and_labels):
    theirs = LGBMClassifier(max_bin=15, n_jobs=1, verbose=-1)
    ours, expected = probabilities(Boosting(), theirs, *corpus_and_labels, trees=100)
    assert ours == pytest.approx(expected, abs=1e-3)


def test_the_forest_differs_from_scikit_learns_only_by_chance(corpus_and_labels):
    theirs = RandomForestClassifier(1000, max_features=10, random_state=0)
    ours, expected = probabilities(Forest(), theirs, *corpus_and_labels, trees=1000)
    # Each tree's vote is 0 or 1, so the difference of two forests has a known variance.
    chance = 2 * (expected * (1 - expected)).mean() / 1000
    assert ((ours - expected) ** 2).mean() < 1.3 * chance


def test_resampling_weights_match_allib(shared):
    cases = json.loads((shared / "reference/oracles/chao.json").read_text())["resampling"]["cases"]
    weights = [class_weights(case["includes"], case["excludes"]) for case in cases]
    assert np.array(weights) == pytest.approx(np.array([(c["w1"], c["w0"]) for c in cases]))


def test_resampling_by_hand():
    labels = np.repeat([1, 0], [5, 95])
    rng = np.random.default_rng(0)
    includes = [resampled(labels, rng)[:5].sum() for _ in range(400)]
    assert set(includes) == {65, 66}
    assert np.mean(includes) == pytest.approx(100 * 171.57 / (171.57 + 91.42), abs=0.07)


@given(st.integers(1, 50), st.integers(1, 200))
def test_resampling_keeps_the_size_and_both_classes(includes, excludes):
    labels = np.repeat([1, 0], [includes, excludes])
    copies = resampled(labels, np.random.default_rng(0))
    assert copies.sum() == len(labels)
    for part in np.split(copies, [includes]):
        assert part.any() and np.ptp(part) <= 1
