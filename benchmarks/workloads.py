"""The circuits to time, in a form that we and every peer can run.

A line is (operation, arguments, modes). An argument is a number, or a `Sum` such as
``0.1 + 0.5 * x(2)``.
"""

from dataclasses import dataclass
from math import pi

import numpy as np


@dataclass(frozen=True)
class Sum:
    """Terms (factor, parameter, column) that stand for factor · theta[parameter] · x[column]."""

    terms: tuple
    __array_ufunc__ = None

    def __add__(self, other):
        return Sum(self.terms + _as_sum(other).terms)

    def __mul__(self, other):
        products = []
        for factor, parameter, column in self.terms:
            for other_factor, _, other_column in _as_sum(other).terms:
                new_column = column if other_column is None else other_column
                products.append((factor * other_factor, parameter, new_column))
        return Sum(tuple(products))

    __radd__, __rmul__ = __add__, __mul__

    @property
    def holds_data(self):
        return any(column is not None for _, _, column in self.terms)

    def value(self, row, theta):
        total = 0
        for factor, parameter, column in self.terms:
            if parameter is not None:
                factor = factor * theta[parameter]
            total = total + (factor if column is None else factor * row[column])
        return total

    def __str__(self):
        spelt = []
        for factor, parameter, column in self.terms:
            names = [f"({factor})"]
            if parameter is not None:
                names.append(f"{{t{parameter:03}}}")
            if column is not None:
                names.append(f"{{x{column}}}")
            spelt.append("*".join(names))
        return " + ".join(spelt)


def _as_sum(value):
    return value if isinstance(value, Sum) else Sum(((value, None, None),))


def x(column):
    return Sum(((1, None, column),))


@dataclass(frozen=True, eq=False)
class Workload:
    """A circuit, and how it is timed.

    `cutoff` and `bond` are what the peers' Fock simulators get. `rows` replaces the benchmark's
    own number of rows, and a slow peer is compared on only `peer_rows`. With parameters `theta`,
    the value and the whole gradient of a weighted sum of the matrix are timed.
    """

    lines: list
    columns: int = 2
    cutoff: int | None = None
    bond: int | None = None
    rows: int | None = None
    peer_rows: int | None = None
    theta: tuple = ()
    peers: tuple = ("SF", "Piquasso", "DeepQuantum", "MrMustard", "MerLin")

    @property
    def modes(self):
        return 1 + max(mode for _, _, modes in self.lines for mode in modes)

    @property
    def names(self):
        return {name for name, _, _ in self.lines}

    @property
    def photons(self):
        """The photon number that each mode starts with."""
        given = {modes[0]: args[0] for name, args, modes in self.lines if name == "Fock"}
        return [given.get(mode, 0) for mode in range(self.modes)]

    @property
    def transmissivity(self):
        return next((args[0] for name, args, _ in self.lines if name == "LossChannel"), 1.0)

    @property
    def parameters(self):
        return [f"t{index:03}" for index in range(len(self.theta))]

    def gates(self, row, theta=None):
        """The lines between preparations and heralds, for one row or for the transposed data."""
        for name, args, modes in self.lines:
            if name not in ("Fock", "Catstate", "GKP", "MeasureFock"):
                yield name, [a.value(row, theta) if isinstance(a, Sum) else a for a in args], modes

    def blackbird(self):
        return "".join(f"{n}({', '.join(map(str, a))}) | {m}\n" for n, a, m in self.lines)

    def inputs(self, rows, seed):
        """New data; and with parameters, new values of those and the weights of the sum."""
        X = data(rows, self.columns, seed)
        if not self.theta:
            return (X,)
        rng = np.random.default_rng(seed)
        labels = rng.choice([-1.0, 1.0], rows)
        return (
            X,
            self.theta + 0.003 * rng.normal(size=len(self.theta)),
            np.outer(labels, labels) / rows,
        )


def data(rows, columns, seed):
    return np.random.default_rng(seed).uniform(-pi / 2, pi / 2, (rows, columns))


def mesh(rng, modes, layers):
    """Layers of random beam splitters between neighbours."""
    pairs = [k for layer in range(layers) for k in range(layer % 2, modes - 1, 2)]
    return [("BSgate", [rng.uniform(0.3, 1.2), rng.uniform(0, pi)], [k, k + 1]) for k in pairs]


def losses(modes, transmissivity):
    return [("LossChannel", [transmissivity], [k]) for k in range(modes)] * (transmissivity < 1)


def gaussian(modes, transmissivity=1.0, seed=0):
    """Squeezers, a mesh, and displacements and phases, with data in all but the mesh."""
    rng = np.random.default_rng(seed)
    lines = [("Sgate", [rng.uniform(0.2, 0.8), x(k)], [k]) for k in range(modes)]
    lines += mesh(rng, modes, 3)
    for k in range(modes):
        lines += [("Dgate", [rng.uniform(0.2, 0.6) * x(k), 0.0], [k]), ("Rgate", [0.7 * x(k)], [k])]
    return Workload(lines + losses(modes, transmissivity), modes)


def interferometer(photons, modes, transmissivity=1.0, seed=0, scale=1):
    """Single photons through a mesh, a data phase on each mode, and a second mesh."""
    rng = np.random.default_rng(seed)
    lines = [("Fock", [1], [k * modes // photons]) for k in range(photons)]
    lines += mesh(rng, modes, modes) + [("Rgate", [scale * x(k)], [k]) for k in range(modes)]
    return Workload(
        lines + mesh(rng, modes, modes) + losses(modes, transmissivity), modes, photons + 1
    )


def active(photons, transmissivity=1.0, seed=0):
    """Number states that the data displace and squeeze."""
    rng, modes = np.random.default_rng(seed), len(photons)
    lines = [("Fock", [n], [k]) for k, n in enumerate(photons)] + losses(modes, transmissivity)
    lines += [("Dgate", [0.4 * x(k), 0.0], [k]) for k in range(modes)] + mesh(rng, modes, 1)
    lines += [("Sgate", [0.15, x(modes)], [0])]
    return Workload(lines, modes + 1, cutoff=sum(photons) * 2 + (20 if modes == 1 else 12))


_W2 = [("Sgate", [0.5, x(k)], [k]) for k in range(4)]
_W2 += [("BSgate", [pi / 4, 0.0], pair) for pair in ([0, 1], [2, 3], [1, 2])]
for _k in range(4):
    _W2 += [("Dgate", [0.5 * x(_k), 0.0], [_k]), ("Rgate", [x(_k)], [_k])]
_W3 = [("Fock", [1], [0]), ("Xgate", [2 * x(0)], [0]), ("Zgate", [2 * x(1)], [0])]
_W4 = [("Fock", [1], [0]), ("Sgate", [0.3, x(0)], [0]), ("Dgate", [0.5 * x(1), 0.0], [1])]
_W4 += [("BSgate", [pi / 4, 0.0], [0, 1]), *(("Kgate", [0.2 * x(k)], [k]) for k in range(2))]

HEADLINE = {
    "W1": Workload([("Sgate", [0.921, x(k)], [k]) for k in range(2)]),
    "W2": Workload(_W2, 4),
    "W2L": Workload(_W2 + losses(4, 0.9), 4),
    "W3": Workload(_W3, cutoff=30),
    "W4": Workload(_W4, cutoff=15),
    "W7": interferometer(3, 6),
}


def untuned(seed):
    """Random circuits: a new seed gives new ones."""
    workloads = {}
    for loss, suffix in ((1.0, ""), (0.8, "L")):
        for modes in (1, 2, 3, 4, 6, 8, 16):
            workloads[f"gaussian-{modes}{suffix}"] = gaussian(modes, loss, seed)
        for photons, modes in ((1, 4), (2, 4), (3, 5), (4, 5)):
            workloads[f"passive-{photons}in{modes}{suffix}"] = interferometer(
                photons, modes, loss, seed
            )
        for photons in ([1], [2], [3], [4], [1, 1], [2, 2]):
            workloads[f"active-{'+'.join(map(str, photons))}{suffix}"] = active(photons, loss, seed)
    return workloads
