"""A bound on the includes in a review that holds at every size of a random sample at once."""

from bisect import bisect_left
from math import lgamma, log

PRIOR_INCLUDES, PRIOR_EXCLUDES = 1 / 99, 1


def most_includes(n_total: int, n_sampled: int, n_found: int, confidence: float) -> int:
    """The largest number of includes that a random sample with `n_found` of them does not rule out.

    A number is kept while its posterior exceeds 1 - confidence times its beta-binomial prior. By
    Bayes' theorem that ratio is the sample's likelihood over its marginal likelihood, which falls
    steadily past the likeliest number.
    """
    n_excluded = n_sampled - n_found
    log_marginal = (
        _log_rising(PRIOR_INCLUDES, n_found)
        + _log_rising(PRIOR_EXCLUDES, n_excluded)
        - _log_rising(PRIOR_INCLUDES + PRIOR_EXCLUDES, n_sampled)
    )
    limit = log(1 - confidence) + log_marginal + _log_rising(n_total - n_sampled + 1, n_sampled)

    def ruled_out(n_included: int) -> bool:
        includes = _log_rising(n_included - n_found + 1, n_found)
        return includes + _log_rising(n_total - n_included - n_excluded + 1, n_excluded) <= limit

    possible = n_total - n_excluded
    likeliest = min(n_found * (n_total + 1) // max(n_sampled, 1), possible)
    return likeliest + bisect_left(range(likeliest + 1, possible + 1), True, key=ruled_out)


def _log_rising(start: float, factors: int) -> float:
    return lgamma(start + factors) - lgamma(start)
