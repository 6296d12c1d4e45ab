"""Knees of the gain curve, which counts the includes found against the records screened."""

import numpy as np

from ..history import Floats, History, Ints, shared


@shared
def chord_knee(history: History) -> tuple[Ints, Floats]:
    """The point farthest from the chord, and the ratio of the slopes before and after it."""
    positions = history.include_positions
    # The curve is straight elsewhere, so only its corners can be farthest.
    corners = np.append(1, np.column_stack((np.maximum(positions - 1, 1), positions)))
    corners = corners[corners <= len(history.labels)]
    heights = history.found[corners]
    n, r = history.n_seen, history.n_found
    knee = np.minimum(n, 1)
    for at in np.flatnonzero(r):
        end = 2 * r[at] + 1
        knee[at] = corners[abs(n[at] * heights[:end] - r[at] * corners[:end]).argmax()]
    found = history.found[knee]
    return knee, found * (n - knee) / np.maximum(knee * (1 + r - found), 1)


@shared
def smoothed_knee(history: History, smoothing: str, window: int) -> Floats:
    """Three rows: the knee's index from 0, its height from 0 to 1, and its lead on the diagonal."""
    knees = np.full((3, len(history.n_seen)), np.nan)
    smooth = _savitzky_golay if smoothing == "savgol" else _gaussian
    for at, n in enumerate(history.n_seen.tolist()):
        if history.found[n] > history.found[min(n, 1)]:
            indices, curve = smooth(history, n, min(window, n))
            heights = (curve - curve.min()) / np.ptp(curve)
            leads = heights - indices / n
            best = leads.argmax()
            if np.isfinite(leads[best]):
                knees[:, at] = indices[best], heights[best], leads[best]
    return knees


def _savitzky_golay(history: History, n: int, window: int) -> tuple[Ints, Floats]:
    """The first-order filter, at the only points that can be a knee, the lowest or the highest.

    It is a moving average, between straight lines fitted to the first and last windows. The average
    never falls, and bends down only where an include leaves the window.
    """
    half, behind = window // 2, (window - 1) // 2
    gain, area = history.found[1 : n + 1], _area(history)
    bends = history.include_positions[: history.found[n]] - 1 + behind
    inner = np.concatenate(([half], bends[(bends > half) & (bends < n - half - 1)], [n - half - 1]))
    inner = inner[: 0 if n == 2 * half else None]
    averages = (area[inner - behind + window] - area[inner - behind]) / window
    offsets = np.arange(window) - (window - 1) / 2
    head, tail = (
        part.sum() / window + (part @ offsets) / (offsets @ offsets) * offsets[ends]
        for part, ends in ((gain[:window], [0, half - 1]), (gain[-window:], [-half, -1]))
    )
    indices = np.concatenate(([0, half - 1], inner, [n - half, n - 1]))
    return indices, np.concatenate((head, averages, tail))


@shared
def _area(history: History) -> Ints:
    return history.found.cumsum()


def _gaussian(history: History, n: int, sigma: int) -> tuple[Ints, Floats]:
    """SciPy's `gaussian_filter1d`, through the Fourier transform since the kernel is wide."""
    weights = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2)
    padded = np.pad(history.found[1 : n + 1], 4 * sigma, mode="symmetric")
    size = 1 << len(padded).bit_length()
    smoothed = np.fft.irfft(np.fft.rfft(padded, size) * np.fft.rfft(weights, size))
    return np.arange(n), smoothed[8 * sigma : len(padded)]
