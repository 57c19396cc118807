"""Non-Gaussian, wide and trainable circuits. A name that ends in L has 10% loss."""

from dataclasses import replace
from math import asin, pi, sqrt

import numpy as np
from workloads import Sum, Workload, interferometer, losses, mesh, x

DEEPQUANTUM, MERLIN = {"peers": ("DeepQuantum",)}, {"peers": ("MerLin",)}


def subtracted(heralds, transmissivity=1.0, modes=4, seed=0):
    """Squeezed modes in two meshes, with a photon tapped off some of them."""
    rng = np.random.default_rng(seed)
    lines = [("Sgate", [0.5, 0.0], [k]) for k in range(modes)] + mesh(rng, modes, 4)
    lines += [("Rgate", [0.5 * x(k)], [k]) for k in range(modes)] + mesh(rng, modes, 4)
    lines += losses(modes, transmissivity)
    for k in range(heralds):
        lines.append(("BSgate", [asin(sqrt(0.05)), 0.0], [k * modes // heralds, modes + k]))
    lines += [("MeasureFock", ["select=1"], [modes + k]) for k in range(heralds)]
    return Workload(lines, modes, rows=500, **DEEPQUANTUM)


def superpositions(modes, transmissivity=1.0, state=("Catstate", [1.5, 0.0, 0]), seed=0):
    """Coupled cat or GKP states that the data displace and turn."""
    lines = [(*state, [k]) for k in range(modes)] + mesh(np.random.default_rng(seed), modes, 2)
    for k in range(modes):
        lines.append(("Dgate", [0.3 / sqrt(modes) * x(k), pi / 2], [k]))
        lines.append(("Rgate", [0.1 / sqrt(modes) * x(k)], [k]))
    return Workload(lines + losses(modes, transmissivity), modes, rows=500, **DEEPQUANTUM)


def kerr_chain(modes, transmissivity=1.0, size=0.1, seed=0):
    """Two layers of displacements, Kerr gates and beam splitters between neighbours."""
    rng, lines = np.random.default_rng(seed), []
    for _ in range(2):
        for k in range(modes):
            lines += [("Dgate", [0.1 + size * x(k), 0.0], [k]), ("Kgate", [0.3 + 0.2 * x(k)], [k])]
        lines += mesh(rng, modes, 2) + losses(modes, transmissivity)
    lines += [("Rgate", [0.3 * x(k)], [k]) for k in range(modes)]
    return Workload(lines, modes, rows=100, **DEEPQUANTUM)


def wide(modes, seed=0):
    """Many Gaussian modes behind three layers of beam splitters."""
    rng, scale = np.random.default_rng(seed), 2 / sqrt(modes)
    lines = [("Sgate", [rng.uniform(0.2, 0.8), scale * x(k)], [k]) for k in range(modes)]
    lines += mesh(rng, modes, 3)
    for k in range(modes):
        lines += [("Dgate", [0.3 * scale * x(k), 0.0], [k]), ("Rgate", [0.3 * scale * x(k)], [k])]
    return Workload(lines, modes, rows=150, peers=())


class Parameters:
    """Hands out trainable parameters, each with a random start."""

    def __init__(self, seed):
        self.rng, self.starts = np.random.default_rng(seed), []

    def new(self, low=0.0, high=2.0):
        self.starts.append(self.rng.uniform(low, high))
        return Sum(((1, len(self.starts) - 1, None),))

    def splitters(self, firsts):
        return [("BSgate", [self.new(0.3, 1.2), self.new()], [k, k + 1]) for k in firsts]


def bricks(modes, layers):
    return [k for layer in range(layers) for k in range(layer % 2, modes - 1, 2)]


def gaussian_layers(modes=4, layers=2, seed=0):
    """Trainable squeezers, beam splitters, displacements and phases."""
    p, lines, each = Parameters(seed), [], range(modes)
    for _ in range(layers):
        lines += [("Sgate", [p.new(0.15, 0.4), p.new() + 0.5 * x(k)], [k]) for k in each]
        lines += p.splitters(bricks(modes, 2))
        lines += [("Dgate", [p.new(0.1, 0.3) * x(k), p.new()], [k]) for k in each]
        lines += [("Rgate", [p.new() + p.new(0.1, 0.4) * x((k + 1) % modes)], [k]) for k in each]
    return Workload(lines, modes, rows=500, theta=tuple(p.starts), **DEEPQUANTUM)


def kerr_layers(modes, layers, seed=0):
    """The layers of a continuous-variable neural network (Killoran et al., 2019)."""
    p, lines, each = Parameters(seed), [], range(modes)
    for _ in range(layers):
        lines += p.splitters(range(modes - 1))
        if modes == 2:
            lines.append(("Rgate", [p.new()], [0]))
        lines += [("Sgate", [p.new(0.05, 0.15), 0.0], [k]) for k in each]
        lines += p.splitters(range(modes - 1))
        lines += [("Rgate", [p.new()], [k]) for k in each]
        lines += [("Dgate", [p.new(0.05, 0.15) + 0.25 * x(k), 0.0], [k]) for k in each]
        lines += [("Kgate", [p.new(0.05, 0.3)], [k]) for k in each]
    return Workload(lines, modes, rows=200, theta=tuple(p.starts), **DEEPQUANTUM)


def photon_layers(photons, modes, seed=0):
    """Single photons through two trainable meshes, each followed by data phases."""
    p = Parameters(seed)
    lines = [("Fock", [1], [k * modes // photons]) for k in range(photons)]
    for _ in range(2):
        for k in bricks(modes, modes):
            lines += [("Rgate", [p.new(-2, 2)], [k]), ("BSgate", [pi / 4, 0.0], [k, k + 1])]
        lines += [("Rgate", [0.4 * x(k)], [k]) for k in range(modes)]
    return Workload(lines, modes, rows=500, theta=tuple(p.starts), **MERLIN)


def many_photons(photons, transmissivity=1.0):
    workload = interferometer(photons, 2 * photons, transmissivity, scale=0.4)
    return replace(workload, rows=200, **MERLIN)


HARDER = {
    "N1-1": subtracted(1),
    "N1-2L": subtracted(2, 0.9),
    "N2-cat2L": superpositions(2, 0.9),
    "N2-cat4L": replace(superpositions(4, 0.9), peer_rows=40),
    "N2-cat6": replace(superpositions(6), peers=()),
    "N2-gkp2L": replace(superpositions(2, 0.9, ("GKP", ["epsilon=0.1"])), rows=20, peers=()),
    "N3-3L": replace(kerr_chain(3, 0.9, 0.15), cutoff=6, peer_rows=20),
    "N3-4L": replace(kerr_chain(4, 0.9, 0.15), peers=()),
    "N3-8": replace(kerr_chain(8), cutoff=8, bond=8),
    "N3-16": replace(kerr_chain(16), cutoff=8, bond=8),
    "N4-6in12": many_photons(6),
    "N4-5in10L": many_photons(5, 0.9),
    "N4-6in12L": many_photons(6, 0.9),
    "L1-128": wide(128),
    "G1": gaussian_layers(),
    "G2-2": replace(kerr_layers(2, 3), cutoff=16),
    "G2-3": replace(kerr_layers(3, 2), cutoff=12),
    "G3-3in6": photon_layers(3, 6),
    "G3-4in10": photon_layers(4, 10),
}
