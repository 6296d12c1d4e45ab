"""LightGBM, with a clear message where it cannot be loaded."""

from ...data.errors import InputError

try:
    import lightgbm
except OSError as error:
    raise InputError(
        "LightGBM cannot be loaded, usually because the OpenMP library is missing. On a Mac, run"
        " `brew install libomp`; on Debian or Ubuntu, `apt install libgomp1`; on Windows, install"
        " the Visual C++ Redistributable. To rank without LightGBM, use the default protocol with"
        f" --models logistic,sgd,svm, or --protocol live. ({str(error).splitlines()[0]})"
    ) from None

__all__ = ["REPRODUCIBLE", "lightgbm"]

REPRODUCIBLE = {
    "objective": "binary",
    "enable_bundle": False,
    "force_row_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}
