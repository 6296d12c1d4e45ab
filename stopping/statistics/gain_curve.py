"""Knees of the gain curve, which counts the includes found against the records screened."""

import numpy as np

from ..history import Floats, History, Ints, shared
from .on_demand import OnDemand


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
    rising = np.flatnonzero(history.n_found > history.found[np.minimum(history.n_seen, 1)])
    if smoothing == "savgol":
        gain, positions = history.found[1:].astype(float), history.include_positions.copy()
        fill = _fill_savgol_knees if len(rising) < 2 else _fill_savgol_knees.compiled
        fill(gain, positions, history.n_seen.copy(), rising, window, knees)
    else:
        for at in rising:
            n = int(history.n_seen[at])
            knees[:, at] = _knee(np.arange(n), _gaussian(history, n, min(window, n)), n)
    return knees


def _knee(indices: Ints, curve: Floats, n: int) -> tuple[float, float, float]:
    """The index, height and lead of the point that is farthest above the diagonal."""
    rise = curve.max() - curve.min()
    if rise == 0:
        return np.nan, np.nan, np.nan
    heights = (curve - curve.min()) / rise
    leads = heights - indices / n
    best = leads.argmax()
    return float(indices[best]), heights[best], leads[best]


def _savgol_knees(
    gain: Floats, positions: Ints, n_seen: Ints, rising: Ints, widest: int, knees: Floats
) -> None:
    """The first-order Savitzky-Golay filter, at the only points that can be a knee or an extreme.

    It is a moving average, between straight lines fitted to the first and last windows. The average
    never falls, and bends down only where an include leaves the window.
    """
    area = np.append(0.0, gain.cumsum())
    for at in rising:
        n = int(n_seen[at])
        window = min(widest, n)
        half, behind = window // 2, (window - 1) // 2
        bends = positions - 1 + behind
        inner = np.append(
            np.append(half, bends[(bends > half) & (bends < n - half - 1)]), n - half - 1
        )
        if n == 2 * half:
            inner = inner[:0]
        averages = (area[inner - behind + window] - area[inner - behind]) / window
        head = _fitted_line(gain[:window], np.array([0, half - 1]))
        tail = _fitted_line(gain[n - window : n], np.array([window - half, window - 1]))
        indices = np.concatenate((np.array([0, half - 1]), inner, np.array([n - half, n - 1])))
        knees[0, at], knees[1, at], knees[2, at] = _knee(
            indices, np.concatenate((head, averages, tail)), n
        )


def _fitted_line(values: Floats, indices: Ints) -> Floats:
    """The least-squares line through the values, at these indices."""
    offsets = np.arange(len(values)) - (len(values) - 1) / 2
    return values.mean() + (values * offsets).sum() / (offsets * offsets).sum() * offsets[indices]


_fill_savgol_knees = OnDemand(_savgol_knees, _knee, _fitted_line)


def _gaussian(history: History, n: int, sigma: int) -> Floats:
    """SciPy's `gaussian_filter1d`, through the Fourier transform since the kernel is wide."""
    weights = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2)
    padded = np.pad(history.found[1 : n + 1], 4 * sigma, mode="symmetric")
    size = 1 << len(padded).bit_length()
    smoothed = np.fft.irfft(np.fft.rfft(padded, size) * np.fft.rfft(weights, size))
    return smoothed[8 * sigma : len(padded)]
