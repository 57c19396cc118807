"""Every feature through every interface, at several sizes, each beside a stated baseline."""

import argparse
import re
import subprocess
import sys
import tempfile
import warnings
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harder_workloads import HARDER, kerr_chain
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from timing import timed, with_native_blas
from workloads import active, data, gaussian, interferometer

from sf_cvkernel import (
    CVFeatures,
    CVKernel,
    CVKernelClassifier,
    CVKernelRegressor,
    Engine,
    analysis,
    train_kernel,
)
from sf_cvkernel.kernels import FidelityKernel, PowerKernel, ProjectedKernel, write_gram
from sf_cvkernel.lab import read_jobs, simulate_jobs
from sf_cvkernel.readouts import Counts, Parity, tomography

EVERY = 10**9
LOSSY_PAIR = (
    "Sgate(0.5, {xj}) | 0\nLossChannel(0.8) | 0\nSgate(-0.5, {xi}) | 0\nLossChannel(0.9) | 0"
)
LOSSY_KERR = "Dgate(1, {x}) | 0\nLossChannel(0.9) | 0\nKgate(0.3*{x}) | 0"
NOISY_PHASE = "Sgate(0.5, {x}) | 0\nPhaseNoise(0.1) | 0"
TWO_PHOTONS = """
Photon(0.9, 0.02) | 0
Photon(0.9, 0.02) | 1
BSgate({x0}, 0) | [0, 1]
BSgate(0.7, {x1}) | [1, 2]
"""
GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.1, 1]}
FOLDER = tempfile.TemporaryDirectory()
OUTPUT = Path(FOLDER.name)


def labels(X):
    return np.sin(2 * X[:, 0]) + X[:, -1] > 0


def value_and_gradient(kernel, X):
    gram, pullback = kernel.vjp(X)
    return pullback(gram).theta


def density_matrix(X):
    rng, count = np.random.default_rng(0), 100 * len(X)
    return tomography(rng.normal(0, 1.3, count), angles=rng.uniform(0, np.pi, count)).density_matrix


def lab_run(X):
    """Rounding leaves 32 distinct values, and so 528 pairs at most."""
    device, rounded = CVKernel("single_photon", readout="counts", shots=1000), X.round(1)
    with tempfile.TemporaryDirectory() as folder:
        return read_jobs(simulate_jobs(Path(folder, "run"), device, rounded))(rounded)


def with_categories_and_gaps(X):
    frame = pd.DataFrame(X).add_prefix("x").assign(side=pd.Categorical(X[:, 0] > 0))
    frame.iloc[::7, 1] = np.nan
    return CVKernelClassifier(impute=True).fit(frame, labels(X)).predict(frame)


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def table(X):
    np.savetxt(OUTPUT / "data.csv", np.column_stack([X, labels(X)]), delimiter=",")
    return OUTPUT / "data.csv"


BASELINES = {
    "rbf_kernel": rbf_kernel,
    "SVC": lambda X: SVC().fit(X, labels(X)).predict(X),
    "SVC grid": lambda X: GridSearchCV(SVC(), GRID).fit(X, labels(X)).predict(X),
    "KernelRidge": lambda X: KernelRidge(kernel="rbf").fit(X, X[:, 0]).predict(X),
    "RBF spectrum": lambda X: np.linalg.eigvalsh(rbf_kernel(X)),
    "import sklearn.svm": lambda X: python("-c", "import sklearn.svm"),
}


def kernels():
    """(name, call, columns, most rows) for everything that is timed beside `rbf_kernel`."""
    for name in ("squeezing_phase", "coherent", "single_photon", "cat", "measurement_induced"):
        for columns in (1, 10, 100):
            yield name, CVKernel(name), columns, 300 if columns == 100 and "_ind" in name else EVERY
    for name in ("squeezing_phase_direct", "displaced_fock", "kerr", "photon_subtracted"):
        yield name, CVKernel(name), 2, EVERY
    circuits = {f"gaussian {modes} modes": gaussian(modes, 0.8, 7) for modes in (1, 5, 16)}
    circuits |= {
        "3 photons, 10 modes": interferometer(3, 10, 1, 7),
        "lossy 1+1": active([1, 1], 0.8, 7),
    }
    for name, workload in circuits.items():
        yield name, CVKernel(workload.blackbird()), workload.columns, EVERY
    for name in (
        "multimode_subtracted",
        "coupled_cats",
        "gkp",
        "layered_kerr",
        "layered_interferometer",
    ):
        yield name, CVKernel(name), CVKernel(name).template.columns or 2, EVERY
    for name, workload in {
        "lossy kerr, 3 modes": HARDER["N3-3L"],
        "kerr chain": kerr_chain(12),
    }.items():
        yield name, CVKernel(workload.blackbird()), workload.columns, 300
    yield "phase noise", CVKernel(NOISY_PHASE), 2, EVERY
    yield "imperfect photons", CVKernel(TWO_PHOTONS, readout="counts", shots=10_000), 2, EVERY
    for readout in (Counts(0.8, corrected=True), Parity(0.9, corrected=True)):
        yield (
            f"corrected {readout.name}",
            CVKernel("coherent", readout=readout, shots=10_000),
            2,
            EVERY,
        )
    yield "fidelity", FidelityKernel(CVKernel("displaced_squeezed", {"eta": 0.7})), 2, EVERY
    yield "fidelity, photons", FidelityKernel(CVKernel("displaced_photon", {"eta": 0.7})), 2, 300
    for name, columns in (("squeezing_phase", 10), ("entangled", 4), ("cat", 2), ("kerr", 2)):
        yield f"vjp {name}", partial(value_and_gradient, CVKernel(name)), columns, EVERY
    for features in ("probabilities", "orbits"):
        yield (
            f"features {features}",
            CVFeatures("entangled", features=features).fit_transform,
            4,
            EVERY,
        )
    sampled = CVFeatures("entangled", features="clicks", shots=1000)
    yield "features clicks, with shots", sampled.fit_transform, 4, EVERY
    yield "lab jobs, simulated and read", lab_run, 2, EVERY
    counted = re.sub(
        r"{x\d}", "0.5", gaussian(6, 0.8, 7).blackbird() + f"MeasureFock() | {[*range(6)]}"
    )
    yield "Engine counts, n shots", lambda X: Engine().run(counted, shots=len(X)), 1, EVERY
    yield "tomography, 100n samples", density_matrix, 1, EVERY
    yield "lossy pair", CVKernel(LOSSY_PAIR), 2, EVERY
    yield "lossy kerr", CVKernel(LOSSY_KERR), 2, EVERY
    for backend in ("photons", "fock", "sf.gaussian", "sf.bosonic", "sf.fock"):
        kernel = CVKernel("squeezing_phase", {"r": 0.4}, backend=backend)
        yield f"backend {backend}", kernel, 2, 300 if backend == "sf.fock" else EVERY
    yield "measurement_induced, fock", CVKernel("measurement_induced", backend="fock"), 1, 10
    for readout in ("counts", "clicks", "parity", "homodyne"):
        yield f"readout {readout}", CVKernel(readout=readout, shots=10_000), 2, EVERY
    yield "normalize", CVKernel("displaced_squeezed", {"eta": 0.7}, normalize=True), 2, EVERY
    yield "projected", ProjectedKernel(CVKernel("entangled")), 4, EVERY
    yield "power", PowerKernel(CVKernel("displaced_photon", {"eta": 0.7}), 2), 2, EVERY
    yield "gradient", partial(CVKernel(), eval_gradient=True), 2, EVERY
    yield "write_gram", partial(write_gram, CVKernel(), OUTPUT / "gram.npy"), 2, EVERY
    yield "witness", partial(analysis.witness, CVKernel("displaced_photon")), 2, EVERY
    yield "concentration", lambda X: analysis.concentration(CVKernel()(X)), 10, EVERY
    yield "alignment", lambda X: analysis.alignment(CVKernel()(X), labels(X)), 10, EVERY


def routes():
    """(name, call, columns, most rows, baseline)."""
    yield from ((*route, "rbf_kernel") for route in kernels())

    def classify(model):
        return lambda X: model.fit(X, labels(X)).predict(X)

    kernel = CVKernel(params={"r": 0.4})
    yield "SVC(kernel=...)", classify(SVC(kernel=kernel)), 10, EVERY, "SVC"
    yield "classifier, all given", classify(CVKernelClassifier(kernel, C=1)), 10, EVERY, "SVC"
    yield (
        "classifier, repairing",
        classify(CVKernelClassifier("measurement_induced")),
        4,
        EVERY,
        "SVC",
    )
    for columns in (10, 100):
        yield "classifier, tuning", classify(CVKernelClassifier()), columns, EVERY, "SVC grid"
    yield "classifier, categories and gaps", with_categories_and_gaps, 10, EVERY, "SVC grid"
    precomputed = CVKernelClassifier("precomputed", C=1)
    yield (
        "classifier, precomputed",
        lambda X: precomputed.fit(kernel(X), labels(X)),
        10,
        EVERY,
        "SVC",
    )
    regressor = CVKernelRegressor(kernel, alpha=1)
    yield (
        "regressor, all given",
        lambda X: regressor.fit(X, X[:, 0]).predict(X),
        10,
        EVERY,
        "KernelRidge",
    )
    yield "train_kernel", lambda X: train_kernel(kernel, X, labels(X)), 10, EVERY, "SVC grid"
    yield "spectrum", lambda X: analysis.spectrum(kernel(X)), 10, 300, "RBF spectrum"
    yield (
        "geometric_difference",
        lambda X: analysis.geometric_difference(kernel(X), X),
        10,
        300,
        "RBF spectrum",
    )

    start = "import sklearn.svm"
    script = "from sf_cvkernel import CVKernel; CVKernel('entangled')([[0, 1, 2, 3], [1, 1, 1, 1]])"
    yield "new process", lambda X: python("-c", script), 4, 10, start
    model = OUTPUT / "model.npz"
    for line in (
        f"gram squeezing_phase DATA --label -1 -o {OUTPUT / 'gram.npy'}",
        f"classify DATA --circuit squeezing_phase --save {model}",
        f"predict {model} DATA",
        "regress DATA --impute",
        f"report squeezing_phase DATA -o {OUTPUT / 'report.html'}",
    ):
        yield f"command {line.split()[0]}", partial(command, line), 4, EVERY, start


def command(line, X):
    python("-m", "sf_cvkernel", *(table(X) if word == "DATA" else word for word in line.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'readout*'")
    parser.add_argument("--rows", type=int, nargs="*", default=[10, 300, 5000])
    options = parser.parse_args()
    print("Milliseconds, and in brackets our time over the baseline's.\n")
    print(f"| Route | Columns | Baseline | {' | '.join(f'n = {n}' for n in options.rows)} |")
    print("|---" * (3 + len(options.rows)) + "|")
    warnings.filterwarnings("ignore", "The least populated class")
    known = {}
    for name, call, columns, most, baseline in routes():
        if not any(fnmatch(name, pattern) for pattern in options.patterns):
            continue
        cells = []
        for rows in options.rows:
            inputs, key = partial(data, rows, columns), (baseline, rows, columns)
            if rows <= most and key not in known:
                known[key] = timed(BASELINES[baseline], inputs, 0.2, 5)[0]
            ours = timed(call, inputs, 0.2, 5)[0] if rows <= most else None
            cells.append(f"{rounded(1e3 * ours)} ({rounded(ours / known[key])})" if ours else "")
        print(f"| {name} | {columns} | {baseline} | {' | '.join(cells)} |", flush=True)


def rounded(value):
    return f"{float(f'{value:.2g}'):,g}"


if __name__ == "__main__":
    with_native_blas()
    main()
