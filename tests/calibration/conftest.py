import numpy as np
import pytest

from tarstop.evaluate.calibration import FinishedOrder, calibrate_orders


def synthetic_orders(n_reviews, seed, repeats=1):
    """Rankings of varying quality, in which a review's repeats share its hard includes."""
    rng, orders = np.random.default_rng(seed), []
    for review in range(n_reviews):
        n_total, n_included = rng.integers(300, 900), rng.integers(15, 70)
        appeal = rng.normal(size=n_total)
        appeal[:n_included] += rng.uniform(1.5, 3)
        for _ in range(repeats):
            order = np.argsort(-appeal + rng.normal(0, 0.3, n_total))
            positions = np.flatnonzero(order < n_included) + 1
            orders.append(
                FinishedOrder(f"synthetic_{seed}_{review}", int(n_total), positions, "synthetic")
            )
    return orders


@pytest.fixture(scope="session")
def make_orders():
    return synthetic_orders


@pytest.fixture(scope="session")
def orders():
    return synthetic_orders(40, seed=1, repeats=2)


@pytest.fixture(scope="session")
def result(orders):
    return calibrate_orders(orders, targets=[0.9], confidences=[0.8, 0.9])


@pytest.fixture
def file(result, tmp_path):
    result.write(path := tmp_path / "mine.json")
    return path


@pytest.fixture
def write_orders(tmp_path):
    def write(orders):
        rows = (
            f"{order.review},{n},{label}\n"
            for order in orders
            for n, label in enumerate(order.history().labels, start=1)
        )
        (path := tmp_path / "synthetic.csv").write_text("review,position,label\n" + "".join(rows))
        return path

    return write
