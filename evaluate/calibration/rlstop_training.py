"""Trains RLSTOP by proximal policy optimisation, with its authors' hyperparameters.

The actor and the critic have the same shape, so each layer is a stack of two matrices.
"""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from ...stopping.learned.calibration_files import FORMAT_WITHOUT_FORECAST
from ...stopping.learned.rlstop_policy import (
    SLICES,
    Array,
    activations,
    chance_stopped,
    include_shares,
    slice_ends,
    states,
)
from .conformal import ScorePeaks
from .orders import FinishedOrder, folds_of, review_numbers, review_weights
from .results import Fit

FOLDS = 4

_SIZES = (SLICES, 64, 64, 1)
_EPISODES = 100
_EPOCHS = 8
_BATCH = 100
_DISCOUNT, _TRACE_DECAY = 0.99, 0.98
_LEARNING_RATE = 1e-4
_CLIP, _ENTROPY, _VALUE_WEIGHT, _LONGEST_GRADIENT = 0.2, 0.01, 0.5, 0.5


class Steps(NamedTuple):
    """A row for each decision. `chance` is the probability that it had when it was taken."""

    state: Array
    stopped: Array
    chance: Array
    advantage: Array
    payoff: Array


def calibrate_policy(
    orders: Sequence[FinishedOrder],
    targets: Sequence[float],
    confidences: Sequence[float],
    seed: int,
    *,
    steps: int,
) -> Fit:
    """The file's policy learns from all reviews, and each fold's test policy from the others."""
    folds, entries, stops = folds_of(orders, FOLDS, seed), {}, {}
    for target in targets:
        held_out_stops = np.empty(len(orders), np.int64)
        for fold in range(FOLDS):
            layers = train_policy(list(compress(orders, folds != fold)), target, seed, steps)
            for index in np.flatnonzero(folds == fold).tolist():
                peaks = ScorePeaks.of(
                    np.nan_to_num(chance_stopped(orders[index].history(), layers))
                )
                held_out_stops[index] = peaks.first_above(0.5, orders[index].n_total)
        layers = train_policy(orders, target, seed, steps)
        entries[str(target)] = {"layers": [layer.tolist() for layer in layers]}
        stops |= {(target, confidence): held_out_stops for confidence in confidences}
    return Fit({"format": FORMAT_WITHOUT_FORECAST, "targets": entries}, stops)


def train_policy(
    orders: Sequence[FinishedOrder], target: float, seed: int, steps: int
) -> list[Array]:
    """The actor's layers, rounded as they are saved."""
    rng = np.random.default_rng(seed)
    shares = np.array([include_shares(order.history()) for order in orders], np.float32)
    rewards = np.array([slice_rewards(order, target) for order in orders])
    chances = review_weights(review_numbers(orders))
    network, taken = _Network(rng), 0
    while taken < steps:
        drawn = rng.choice(len(orders), _EPISODES, p=chances / chances.sum())
        played = _play(network.layers, shares[drawn], rewards[drawn], rng)
        n_steps = len(played.state)
        for _ in range(_EPOCHS):
            for batch in np.array_split(rng.permutation(n_steps), max(1, n_steps // _BATCH)):
                slopes = gradient(network.layers, Steps(*(column[batch] for column in played)))
                network.descend(slopes, _LEARNING_RATE * (1 - taken / steps))
        taken += n_steps
    return [layer[0].astype(float).round(3) for layer in network.layers]


def slice_rewards(order: FinishedOrder, target: float) -> Array:
    """What screening each slice earns: from 1 down to the optimal stop, then down to -1."""
    best = slice_ends(order.n_total).searchsorted(order.n_optimal(target)) + 1
    t = np.arange(1, SLICES + 1)
    return np.where(t <= best, 1 - (t - 1) / best, (best - t) / max(SLICES - best, 1))


def gradient(layers: Sequence[Array], steps: Steps) -> list[Array]:
    """The slopes of the clipped policy loss, less the entropy bonus, plus the critic's error."""
    *inputs, outputs = activations(layers, steps.state)
    log_odds, value = outputs[..., 0]
    p = expit(log_odds)
    advantage = (steps.advantage - steps.advantage.mean()) / (steps.advantage.std() + 1e-8)
    ratio = np.where(steps.stopped, p, 1 - p) / steps.chance
    unclipped = np.sign(advantage) * (ratio - 1) < _CLIP
    actor = unclipped * advantage * ratio * (p - steps.stopped) + _ENTROPY * log_odds * p * (1 - p)
    critic = 2 * _VALUE_WEIGHT * (value - steps.payoff)
    error = np.array([actor, critic])[..., None] / len(p)
    slopes = []
    for depth, (layer, below) in reversed(list(enumerate(zip(layers, inputs, strict=True)))):
        slopes.append(np.concatenate((below.swapaxes(-1, -2) @ error, error.sum(1)[:, None]), 1))
        if depth:
            error = error @ layer[:, :-1].swapaxes(1, 2) * (1 - below**2)
    return slopes[::-1]


def _play(
    layers: Sequence[Array], shares: Array, rewards: Array, rng: np.random.Generator
) -> Steps:
    """One episode for each row. Going on earns the next slice's reward; the last slice ends it."""
    state = states(shares)[:, :-1]
    log_odds, value = activations(layers, state.reshape(-1, SLICES))[-1].reshape(2, len(state), -1)
    p = expit(log_odds)
    stopped = rng.random(p.shape) < p
    reached = stopped.cumsum(axis=1) - stopped == 0
    ahead = rewards[:, 1:] + _DISCOUNT * np.pad(value[:, 1:], ((0, 0), (0, 1)))
    surprise = (np.where(stopped, 0, ahead) - value) * reached
    advantage = np.asarray(lfilter([1], [1, -_DISCOUNT * _TRACE_DECAY], surprise[:, ::-1]))[:, ::-1]
    columns = (state, stopped, np.where(stopped, p, 1 - p), advantage, advantage + value)
    return Steps(*(column[reached].astype(np.float32) for column in columns))


class _Network:
    """Orthogonal starting weights, and Adam. The layers are views of one vector."""

    def __init__(self, rng: np.random.Generator) -> None:
        layers = [np.zeros((2, n_in + 1, n_out), np.float32) for n_in, n_out in pairwise(_SIZES)]
        for layer, gain in zip(layers, (2**0.5, 2**0.5, [[[0.01]], [[1]]]), strict=True):
            layer[:, :-1] = np.linalg.qr(rng.normal(size=layer[:, :-1].shape))[0] * gain
        self.vector = np.concatenate(layers, axis=None)
        parts = np.split(self.vector, np.cumsum([layer.size for layer in layers])[:-1])
        self.layers = [part.reshape(of.shape) for part, of in zip(parts, layers, strict=True)]
        self.mean, self.square = np.zeros((2, len(self.vector)), np.float32)
        self.n_updates = 0

    def descend(self, slopes: list[Array], rate: float) -> None:
        slope = np.concatenate(slopes, axis=None)
        slope *= min(1, _LONGEST_GRADIENT / (float(np.linalg.norm(slope)) + 1e-6))
        self.n_updates += 1
        self.mean += 0.1 * (slope - self.mean)
        self.square += 0.001 * (slope**2 - self.square)
        spread = np.sqrt(self.square / (1 - 0.999**self.n_updates)) + 1e-5
        self.vector -= rate / (1 - 0.9**self.n_updates) * self.mean / spread
