import json

import numpy as np
import pytest
from scipy.special import expit

from tarstop.evaluate.calibration import FinishedOrder, calibrate_orders, first_stops
from tarstop.evaluate.calibration.rlstop_training import (
    Steps,
    gradient,
    slice_rewards,
    train_policy,
)
from tarstop.stopping import History, RuleError, rlstop
from tarstop.stopping.learned.rlstop_policy import (
    activations,
    chance_stopped,
    include_shares,
    states,
)


def policy_file(path, layers):
    content = {"rule": "RLSTOP", "format": 1, "reviews": {}}
    path.write_text(json.dumps(content | {"targets": {"0.95": {"layers": layers}}}))
    return path


def test_states_hold_the_shares_of_whole_slices():
    seen = states(include_shares(History.of([1, 1, 0, 1, 1], 200)))
    assert seen.tolist() == [[1] + [-1] * 99, [1, 0.5] + [-1] * 98]


def test_rewards_fall_to_the_optimal_slice_and_then_below_zero():
    rewards = slice_rewards(FinishedOrder("", 1000, np.array([5, 191])), 0.95)
    assert rewards[[0, 10, 19, 20, 99]] == pytest.approx([1, 0.5, 0.05, -1 / 80, -1])


def test_the_stop_is_the_median_of_the_random_policy(tmp_path):
    # With a chance of 0.1 after each slice, 0.9^7 is the first power below one half.
    path = policy_file(tmp_path / "policy.json", [[[0]] * 100 + [[np.log(1 / 9)]]])
    assert not rlstop([0] * 69, 1000, calibration=path)
    decision = rlstop([0] * 70, 1000, calibration=path)
    assert decision.stop and decision.chance_stopped == pytest.approx(1 - 0.9**7)


def test_layers_that_do_not_fit_are_refused(tmp_path):
    with pytest.raises(RuleError, match="do not fit"):
        rlstop.setting(calibration=policy_file(tmp_path / "policy.json", [[[0]] * 50]))


def test_the_gradient_is_that_of_the_published_loss():
    rng = np.random.default_rng(0)
    layers = [rng.normal(0, 0.5, (2, a + 1, b)) for a, b in ((3, 4), (4, 4), (4, 1))]
    state, (advantage, payoff) = rng.normal(size=(40, 3)), rng.normal(size=(2, 40))
    steps = Steps(state, rng.integers(2, size=40), rng.uniform(0.3, 0.7, 40), advantage, payoff)

    def loss():
        log_odds, value = activations(layers, state)[-1][..., 0]
        p, scaled = expit(log_odds), (advantage - advantage.mean()) / advantage.std()
        ratio = np.where(steps.stopped, p, 1 - p) / steps.chance
        gain = np.minimum(ratio * scaled, np.clip(ratio, 0.8, 1.2) * scaled)
        entropy = -p * np.log(p) - (1 - p) * np.log(1 - p)
        return np.mean(-gain - 0.01 * entropy + 0.5 * (value - payoff) ** 2)

    for layer, slopes in zip(layers, gradient(layers, steps), strict=True):
        for index in np.ndindex(layer.shape):
            before = loss()
            layer[index] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slopes[index], abs=1e-5)


@pytest.mark.parametrize("end", [20, 60])
def test_training_learns_to_stop_when_the_includes_end(end):
    order = FinishedOrder("", 200, np.arange(1, end + 1))

    def stop(steps):
        layers = train_policy([order], 0.95, seed=0, steps=steps)
        return np.argmax(chance_stopped(order.history(), layers) > 0.5) + 1

    assert stop(steps=1) < 10
    assert stop(steps=30_000) == pytest.approx(end, rel=0.2)


def test_a_trained_file_replays(make_orders, tmp_path):
    orders = make_orders(8, seed=0)
    result = calibrate_orders(orders, "RLSTOP", targets=[0.9], steps=2000)
    result.write(path := tmp_path / "policy.json")
    setting = rlstop.setting(calibration=path, recall_target=0.9)
    assert setting.was_calibrated_on(orders[0].review)
    assert all(first_stops(orders, [setting])[:, 0] < [order.n_total for order in orders])
    assert result.summary["n_reviews"].item() == 8
