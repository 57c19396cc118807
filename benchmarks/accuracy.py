"""The default estimators' test accuracy, beside scikit-learn's RBF machines."""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, train_test_split

from sf_cvkernel import CVKernelClassifier, CVKernelRegressor
from sf_cvkernel.learn import rbf_baseline

PUBLISHED_RBF = {
    "hidden_manifold-6manifold-10d": 0.900,
    "linearly_separable_10d": 0.983,
    "mnist_3-5_10d-250": 0.944,
    "two_curves-10d-10degree": 0.967,
    "two_curves-10d-20degree": 1.000,
}
"""From Bowles, Ahmed and Schuld's qml-benchmarks."""

RBF_GRID = {"svc__C": [0.1, 1, 10, 100, 1000], "svc__gamma": [0.001, 0.01, 0.1, 1, 10]}
FIRST_SEED = 1000
"""The defaults were designed on lower seeds."""

Data = tuple[np.ndarray, np.ndarray]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="the CSV files of qml-benchmarks")
    parser.add_argument("--splits", type=int, default=10, help="for each tabular set")
    parser.add_argument("--large", action="store_true", help="only fit 200,000 rows, for memory")
    options = parser.parse_args()
    if options.large:
        large_set()
        return
    if options.folder:
        small_sets(options.folder)
        full_mnist(options.folder)
    seeds = range(FIRST_SEED, FIRST_SEED + options.splits)
    compare("Accuracy", classification_sets, CVKernelClassifier(), rbf_baseline(), seeds)
    compare("R²", regression_sets, CVKernelRegressor(), rbf_baseline(regression=True), seeds)


def small_sets(folder: Path) -> None:
    show("Small sets", "ours", "RBF, tuned here", "RBF, published")
    table = []
    for name, published in PUBLISHED_RBF.items():
        train, test = read(folder, name)
        models = CVKernelClassifier(), GridSearchCV(rbf_baseline(), RBF_GRID)
        table.append([*(model.fit(*train).score(*test) for model in models), published])
        show(name, *table[-1])
    show("mean", *np.mean(table, axis=0))


def full_mnist(folder: Path) -> None:
    train, test = read(folder, "mnist_3-5_10d")
    show("\nmnist_3-5_10d, 11,552 rows", "accuracy", "seconds")
    for name, model in {"ours": CVKernelClassifier(), "RBF": rbf_baseline()}.items():
        start = time.perf_counter()
        show(name, model.fit(*train).score(*test), time.perf_counter() - start)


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


def read(folder: Path, name: str) -> Iterator[Data]:
    """The training set, then the test set. The last column is the label."""
    for part in ("train", "test"):
        table = np.loadtxt(folder / f"{name}_{part}.csv", delimiter=",")
        yield table[:, :-1], table[:, -1]


def show(name: str, *cells: float | str) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
    print(name.ljust(30 + name.count("\n")), *(text.rjust(16) for text in texts), flush=True)


if __name__ == "__main__":
    main()
