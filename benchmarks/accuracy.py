"""The default estimators' test accuracy, beside scikit-learn's RBF machines."""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from sf_cvkernel import CVKernelClassifier, CVKernelRegressor
from sf_cvkernel.learn import rbf_baseline, train_kernel

SUITE_TRAINING_ROWS = 240
FIRST_SEED = 1000
"""The defaults were designed on lower seeds."""

Data = tuple[np.ndarray, np.ndarray]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, nargs="?", help="suite.npz, with suite.csv beside it")
    parser.add_argument("--splits", type=int, default=10, help="for each tabular set")
    parser.add_argument("--large", action="store_true", help="only fit 200,000 rows, for memory")
    parser.add_argument("--hidden", action="store_true", help="only train on hidden directions")
    options = parser.parse_args()
    if options.large:
        large_set()
    elif options.hidden:
        hidden_directions()
    elif options.suite:
        suite(options.suite)
    else:
        tabular_sets(options.splits)


def tabular_sets(splits: int) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + splits)
    compare("Accuracy", classification_sets, CVKernelClassifier(), rbf_baseline(), seeds)
    compare("R²", regression_sets, CVKernelRegressor(), rbf_baseline(regression=True), seeds)


def suite(path: Path) -> None:
    """The synthetic sets of Bowles, Ahmed and Schuld, beside their published RBF machine.

    The archive has an array for each set, with the label last. The table has the columns
    `name`, `family` and `SVC`, the published accuracy.
    """
    archive = np.load(path)
    scores = pd.read_csv(path.with_suffix(".csv"), index_col="name")[["family", "SVC"]]
    for name in scores.index:
        train, test = np.split(archive[name].astype(float), [SUITE_TRAINING_ROWS])
        X, y = train[:, :-1], train[:, -1]
        training = train_kernel("squeezing_phase", X, y)
        kernels = {"default": None, "untrained": "squeezing_phase", "trained": training.kernel}
        for title, kernel in kernels.items():
            model = CVKernelClassifier(kernel).fit(X, y)
            scores.loc[name, title] = model.score(test[:, :-1], test[:, -1])
    means = scores.groupby("family").mean()
    means.loc[f"all {len(scores)} sets"] = scores.drop(columns="family").mean()
    print(means.rename(columns={"SVC": "RBF, published"}).round(3))


def hidden_directions() -> None:
    """The label is sign((u·x)(v·x)), with 20 normal columns and 800 training rows."""
    show("Seed", "untrained", "trained", "seconds to train")
    for seed in range(FIRST_SEED, FIRST_SEED + 3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(4800, 20))
        y = (X @ rng.normal(size=(20, 2))).prod(axis=1) > 0
        start = time.perf_counter()
        trained = train_kernel("squeezing_phase", X[:800], y[:800]).kernel
        seconds = time.perf_counter() - start
        models = [CVKernelClassifier(k).fit(X[:800], y[:800]) for k in ("squeezing_phase", trained)]
        show(str(seed), *(model.score(X[800:], y[800:]) for model in models), seconds)


def large_set() -> None:
    X, y = datasets.make_classification(205_000, 10, n_informative=8, n_classes=3, random_state=0)
    start = time.perf_counter()
    score = CVKernelClassifier().fit(X[5000:], y[5000:]).score(X[:5000], y[:5000])
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    show("200,000 rows", "accuracy", "seconds", "peak memory, GB")
    show("ours", score, time.perf_counter() - start, peak / 1e9)


def compare(title, sets, ours, baseline, seeds) -> None:
    """Mean scores over the splits, and the split on which ours does worst beside the baseline."""
    scores: dict[str, list[list[float]]] = {}
    for seed in seeds:
        for name, (X, y) in sets(seed):
            size = min(400, int(0.7 * len(y)))
            train, test, known, unknown = train_test_split(X, y, train_size=size, random_state=seed)
            pair = [model.fit(train, known).score(test, unknown) for model in (ours, baseline)]
            scores.setdefault(name, []).append(pair)
    scores["all"] = [pair for pairs in scores.values() for pair in pairs]
    show(f"\n{title}", "ours", "RBF", "worst difference")
    for name, pairs in scores.items():
        show(name, *np.mean(pairs, axis=0), min(mine - theirs for mine, theirs in pairs))


def classification_sets(seed: int) -> Iterator[tuple[str, Data]]:
    rng = np.random.default_rng(seed)
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, (X, y)
        spoilt = np.column_stack([X * 10.0 ** rng.integers(-6, 7, X.shape[1]), np.ones(len(X))])
        yield f"{name}, bad columns", (spoilt, y)
    X, y = datasets.make_classification(2000, 12, n_informative=6, n_classes=3, random_state=seed)
    yield "make_classification", (X, y)
    yield "the same, log-normal", (np.exp(X), y)
    yield "the same, binary", (X > 0, y)
    yield "make_moons", datasets.make_moons(2000, noise=0.3, random_state=seed)
    yield "make_hastie_10_2", datasets.make_hastie_10_2(2000, random_state=seed)


def regression_sets(seed: int) -> Iterator[tuple[str, Data]]:
    yield "diabetes", datasets.load_diabetes(return_X_y=True)
    yield "make_friedman1", datasets.make_friedman1(2000, noise=1, random_state=seed)
    yield "make_friedman2", datasets.make_friedman2(2000, noise=100, random_state=seed)
    yield "make_friedman3", datasets.make_friedman3(2000, noise=0.1, random_state=seed)


def show(name: str, *cells: float | str) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
    print(name.ljust(30 + name.count("\n")), *(text.rjust(16) for text in texts), flush=True)


if __name__ == "__main__":
    main()
