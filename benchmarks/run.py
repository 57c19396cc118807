"""Our time beside each installed peer's, with the ratio and the difference in values."""

import argparse
import pickle
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np
from harder_workloads import HARDER
from peers import PACKAGES, overlaps
from sklearn.metrics.pairwise import rbf_kernel
from timing import timed, with_native_blas
from workloads import HEADLINE, data, untuned

from sf_cvkernel import CVKernel, Engine, bundled_circuits, db_to_r
from sf_cvkernel.backends.gaussian.propagation import propagate

SHOTS = 10_000
GAUSSIAN = {"Sgate", "Dgate", "Rgate", "BSgate", "LossChannel"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["W*"], help="such as W1 or 'gaussian-*'")
    parser.add_argument("--python", action="append", default=[], help="another Python with peers")
    parser.add_argument("--peers", nargs="*", default=list(PACKAGES), choices=list(PACKAGES))
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="chooses the random circuits")
    parser.add_argument("--patience", type=float, default=90, help="seconds to wait for a peer")
    options = parser.parse_args()
    peers = Peers(options.peers, [sys.executable, *options.python], options.patience)

    jobs = {}
    for name, workload in (HEADLINE | HARDER | untuned(options.seed)).items():
        jobs[name] = partial(gradient if workload.theta else gram, workload)
    jobs |= {"W5": feedforward, "W6": measurement_induced}
    print(
        f"{'workload':<16}{'against':<16}{'ours, s':>10}{'theirs, s':>11}{'ratio':>9}  difference"
    )
    for name in sorted(jobs):
        if any(fnmatch(name, pattern) for pattern in options.patterns):
            for other, ours, theirs, difference in jobs[name](peers, options.rows):
                times = f"{theirs:>11.4f}{theirs / ours:>9.1f}" if theirs else " " * 20
                print(f"{name:<16}{other:<16}{ours:>10.4f}{times}  {difference}", flush=True)


class Peers:
    """Runs each peer in a process of its own: their requirements conflict."""

    def __init__(self, names, pythons, patience):
        self.patience = patience
        self.pythons = {}
        for name in names:
            probe = (
                f"import importlib.util as u, sys; sys.exit(not u.find_spec('{PACKAGES[name]}'))"
            )
            having = (p for p in pythons if subprocess.run([p, "-c", probe]).returncode == 0)
            if python := next(having, None):
                self.pythons[name] = python

    def compare(self, workload, size, ours, difference):
        for name, python in self.pythons.items():
            if workload is not None and name not in workload.peers:
                continue
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "job")
                path.write_bytes(pickle.dumps((workload, size)))
                command = [python, Path(__file__).with_name("peer_worker.py"), name, path]
                try:
                    subprocess.run(command, timeout=self.patience, check=True, capture_output=True)
                except subprocess.TimeoutExpired:
                    yield name, ours, None, f"not done in {self.patience:g} s"
                except subprocess.CalledProcessError as error:
                    yield name, ours, None, f"failed: {error.stderr.decode().strip()[-70:]!r}"
                else:
                    if path.exists():
                        seconds, shape, values = pickle.loads(path.read_bytes())
                        yield name, ours, seconds, difference(np.frombuffer(values).reshape(shape))


def largest_difference(ours, theirs):
    return f"{np.abs(ours - theirs).max():.0e}"


def gram(workload, peers, rows):
    rows, text = workload.rows or rows, workload.blackbird()
    inputs = partial(data, rows, workload.columns)
    ours, values = timed(lambda X: CVKernel(text)(X), inputs)
    yield "rbf_kernel", ours, timed(rbf_kernel, inputs)[0], ""
    if workload.names <= GAUSSIAN:
        name, overlap = plain_overlap(text, inputs(0))
        theirs, other = timed(lambda given: overlap(), inputs)
        yield name, ours, theirs, largest_difference(values, other)
    if workload.peer_rows:
        rows = workload.peer_rows
        ours, values = timed(lambda X: CVKernel(text)(X), partial(data, rows, workload.columns))
    yield from peers.compare(workload, rows, ours, partial(largest_difference, values))


def plain_overlap(text, X):
    """The overlaps alone, of Gaussian states that are handed over ready-made."""
    template = CVKernel(text).template
    states, _ = propagate(template.network, template.batch(X))
    means, covariances = states.moments()
    size = means.shape[1]
    if size < 64:
        return "NumPy overlap", partial(overlaps.gaussian, means, covariances)
    width = np.subtract(*np.nonzero(np.abs(covariances).max(axis=0) > 1e-14)).max()
    bands = np.zeros((len(X), width + 1, size))
    for k in range(width + 1):
        bands[:, k, : size - k] = np.diagonal(covariances, -k, 1, 2)
    return "LAPACK on bands", partial(overlaps.banded, means, bands)


def gradient(workload, peers, rows):
    """The value and the whole gradient of a weighted sum of the matrix."""
    names, inputs = workload.parameters, partial(workload.inputs, workload.rows)
    kernel = CVKernel(
        workload.blackbird(), dict(zip(names, workload.theta, strict=True)), trainable=names
    )

    def matrix(given):
        X, kernel.theta, _ = given
        return kernel(X)

    def slopes(given):
        X, kernel.theta, weights = given
        _, pullback = kernel.vjp(X)
        return pullback(weights).theta

    ours, values = timed(slopes, inputs)
    yield "5 Gram matrices", ours, 5 * timed(matrix, lambda seed: inputs(seed + 100))[0], ""
    yield from peers.compare(workload, workload.rows, ours, partial(largest_difference, values))


def feedforward(peers, rows):
    from peers.SF import feedforward_program

    def run(count):
        return Engine("gaussian").run(feedforward_program(), shots=count).samples[:, 0]

    def summary(samples):
        return f"mean {samples.mean():.2f}, variance {samples.var():.2f}"

    ours, samples = timed(run, lambda seed: SHOTS)
    yield "(our samples)", ours, None, summary(samples)
    yield from peers.compare(None, SHOTS, ours, summary)


def measurement_induced(peers, rows):
    inputs, text = partial(data, rows, 2), bundled_circuits()["measurement_induced"].read_text()
    ours, values = timed(lambda X: CVKernel(text)(X), inputs)
    forms = {
        "closed form": lambda X: closed_form(X, X),
        "same, in strips": lambda X: overlaps.by_strips(
            len(X), lambda i, j: closed_form(X[i], X[j])
        ),
    }
    for name, form in forms.items():
        theirs, other = timed(form, inputs)
        yield name, ours, theirs, largest_difference(values, other)


def closed_form(X, Y, eta1=0.75, eta2=0.77, ancilla=0.1):
    """The measurement-induced kernel at 8 dB, from its output variances."""
    result = 1.0
    for x, y in zip(X.T, Y.T, strict=True):
        T = np.exp(-2 * np.arcsinh(np.sinh(2 * db_to_r(8)) * np.abs(np.sin((x[:, None] - y) / 2))))
        g = np.sqrt((1 - T) / T)
        var_q = eta2 * (T + (1 - T) * ancilla) + 1 - eta2
        var_p = (
            (np.sqrt(eta2 * T) + g * np.sqrt(eta1 * (1 - T))) ** 2 + 1 - eta2 + g**2 * (1 - eta1)
        )
        var_p += (g * np.sqrt(eta1 * T) - np.sqrt(eta2 * (1 - T))) ** 2 / ancilla
        result = result * 2 / np.sqrt((var_q + 1) * (var_p + 1))
    return result


if __name__ == "__main__":
    with_native_blas()
    main()
