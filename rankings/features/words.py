"""TF-IDF of single words, the features of the published CAL, AutoTAR and committee."""

import numpy as np
from scipy import sparse

from ..corpus import Corpus, as_solver_input, unit_rows
from ..tokens import tokenised

MOST_COMMON_SHARE = 0.9


def word_tfidf(corpus: Corpus, terms: int) -> sparse.csr_array:
    """Without stop words. It keeps the `terms` most frequent words that two records share.

    With `terms` at 0, it keeps every word that is in at most 90% of the records.
    """
    rows, words, n_words = tokenised(corpus.titles + " " + corpus.abstracts)
    ones = np.ones(len(words), np.float32)
    counts = sparse.csr_array((ones, (rows, words)), shape=(len(corpus), n_words))
    frequency = np.bincount(counts.indices, minlength=n_words)
    if terms:
        by_use = np.argsort(-counts.sum(axis=0), kind="stable")
        kept = np.sort(by_use[frequency[by_use] > 1][:terms])
    else:
        kept = np.flatnonzero(frequency <= MOST_COMMON_SHARE * len(corpus))
    weighted = counts[:, kept]
    weighted.data *= (1 + np.log((1 + len(corpus)) / (1 + frequency[kept])))[weighted.indices]
    return as_solver_input(unit_rows(weighted))
