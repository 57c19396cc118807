"""The circuits to time, in a form that we and every peer can run.

A line is (operation, arguments, modes). An argument is a number, or a pair
(weight, column) that stands for weight * x[column].
"""

from dataclasses import dataclass
from math import pi

import numpy as np


@dataclass(frozen=True, eq=False)
class Workload:
    """`cutoff` is what the peers' Fock simulators get; None marks a Gaussian circuit."""

    lines: list
    columns: int = 2
    cutoff: int | None = None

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

    def gates(self, x):
        """The lines after the preparations, for one row x or for the transposed data."""
        for name, args, modes in self.lines:
            if name != "Fock":
                yield name, [a[0] * x[a[1]] if isinstance(a, tuple) else a for a in args], modes

    def blackbird(self):
        def spell(arg):
            return f"({arg[0]})*{{x{arg[1]}}}" if isinstance(arg, tuple) else str(arg)

        return "".join(f"{n}({', '.join(map(spell, a))}) | {m}\n" for n, a, m in self.lines)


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
    lines = [("Sgate", [rng.uniform(0.2, 0.8), (1, k)], [k]) for k in range(modes)]
    lines += mesh(rng, modes, 3)
    for k in range(modes):
        lines += [("Dgate", [(rng.uniform(0.2, 0.6), k), 0.0], [k]), ("Rgate", [(0.7, k)], [k])]
    return Workload(lines + losses(modes, transmissivity), modes)


def interferometer(photons, modes, transmissivity=1.0, seed=0):
    """Single photons through a mesh, a data phase on each mode, and a second mesh."""
    rng = np.random.default_rng(seed)
    lines = [("Fock", [1], [k * modes // photons]) for k in range(photons)]
    lines += mesh(rng, modes, modes) + [("Rgate", [(1, k)], [k]) for k in range(modes)]
    return Workload(
        lines + mesh(rng, modes, modes) + losses(modes, transmissivity), modes, photons + 1
    )


def active(photons, transmissivity=1.0, seed=0):
    """Number states that the data displace and squeeze."""
    rng, modes = np.random.default_rng(seed), len(photons)
    lines = [("Fock", [n], [k]) for k, n in enumerate(photons)] + losses(modes, transmissivity)
    lines += [("Dgate", [(0.4, k), 0.0], [k]) for k in range(modes)] + mesh(rng, modes, 1)
    lines += [("Sgate", [0.15, (1, modes)], [0])]
    return Workload(lines, modes + 1, cutoff=sum(photons) * 2 + (20 if modes == 1 else 12))


_W2 = [("Sgate", [0.5, (1, k)], [k]) for k in range(4)]
_W2 += [("BSgate", [pi / 4, 0.0], pair) for pair in ([0, 1], [2, 3], [1, 2])]
for _k in range(4):
    _W2 += [("Dgate", [(0.5, _k), 0.0], [_k]), ("Rgate", [(1, _k)], [_k])]
_W3 = [("Fock", [1], [0]), ("Xgate", [(2, 0)], [0]), ("Zgate", [(2, 1)], [0])]
_W4 = [("Fock", [1], [0]), ("Sgate", [0.3, (1, 0)], [0]), ("Dgate", [(0.5, 1), 0.0], [1])]
_W4 += [("BSgate", [pi / 4, 0.0], [0, 1]), *(("Kgate", [(0.2, k)], [k]) for k in range(2))]

HEADLINE = {
    "W1": Workload([("Sgate", [0.921, (1, k)], [k]) for k in range(2)]),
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
