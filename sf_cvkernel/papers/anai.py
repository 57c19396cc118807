"""Anai et al., "Continuous-variable quantum kernel method on a programmable photonic quantum
processor": Figures 2 to 4, and the studies that its discussion leaves open.

No measured data go in. The "experiment" is a simulation of the paper's shots.
"""

import math
from itertools import product

import numpy as np

from ..kernels import CVKernel
from ..lab import MeasuredKernel
from ..lab.gate.induced_gate import InducedGate
from ..readouts import tomography
from ..readouts.tomogram import ANGLES
from ..units import db_to_r
from .anai_protocol import FOLDS, LATTICE, RBF, Kernel, Protocol, decisions, table

__all__ = ["Protocol", "reproduce"]

Table = dict[str, np.ndarray]

GATE_DB = (2, 4, 6, 8)
IDEAL, LOSSY, SIMULATED, CLASSICAL = "theory", "theory with loss", "simulated experiment", "RBF"

_HIGH_DB = (8, 15, 20, 25, 30, 35, 40, 50)
_STUDY_GATE_DB, _STUDY_ANCILLA_DB = (2, 4, 6, 8, 12, 16, 20), (0, 3, 6, 10, 15)
_T_ERRORS = (-0.2, -0.1, -0.03, 0.0, 0.03, 0.1, 0.2)


def reproduce(protocol: Protocol | None = None) -> dict[str, Table]:
    """Every table, by name. Each maps its columns' names to arrays."""
    protocol = protocol or Protocol()
    levels, values = output_states(protocol)
    kernels: dict[tuple[str, float], Kernel] = {
        (name, decibels): MeasuredKernel(
            values["kernel"][(values["source"] == name) & (values["gate_db"] == decibels)]
        )
        for name, decibels in product((IDEAL, LOSSY, SIMULATED), GATE_DB)
    }
    kernels[CLASSICAL, 0] = RBF
    points, borders = boundaries(protocol, kernels)
    squeezing = squeezing_study(protocol)
    return {
        "figure_2a": levels,
        "figure_2b": values,
        "figure_3": borders,
        "figure_3_points": points,
        "figure_4": protocol.accuracies(kernels, ["source", "gate_db"], protocol.divisions),
        "high_squeezing": high_squeezing(protocol),
        "squeezing_study": squeezing,
        "best_squeezing": best_rows(squeezing),
        **transmissivity_study(protocol),
    }


def output_states(protocol: Protocol) -> tuple[Table, Table]:
    """Figure 2: the output's squeezing and antisqueezing levels in dB, and the kernel."""
    generator = np.random.default_rng(protocol.seed)
    levels, values = [], []
    for decibels in GATE_DB:
        lossy = _induced(decibels)
        gate = InducedGate.of(lossy.job().template)
        transmissivities, gains = gate.knobs(LATTICE.grid[:1], LATTICE.grid)
        exact = [MeasuredKernel.from_kernel(k).values for k in (_ideal(decibels), lossy)]
        for step, value in enumerate(LATTICE.grid):
            squeezed = transmissivities[step]  # An ideal gate's variance (Eq. 20).
            runs = {
                IDEAL: [(squeezed, 1 / squeezed, exact[0][step])],
                LOSSY: [(*gate.covariance(LATTICE.low, value).diagonal(), exact[1][step])],
                SIMULATED: [
                    _measure(gate, value, gains[step], protocol.shots, generator)
                    for _ in range(protocol.repeats)
                ],
            }
            for source, found in runs.items():
                key = source, decibels, LATTICE.differences[step]
                in_db, kernel = 10 * np.log10(np.array(found)[:, :2]), np.array(found)[:, 2]
                levels.append((*key, *in_db.mean(axis=0), *in_db.std(axis=0)))
                values.append((*key, kernel.mean(), kernel.std()))
    keys, axes = ["source", "gate_db", "difference"], ["squeezing", "antisqueezing"]
    return (
        table([*keys, *(f"{a}_db" for a in axes), *(f"{a}_deviation" for a in axes)], levels),
        table([*keys, "kernel", "deviation"], values),
    )


def boundaries(protocol: Protocol, kernels: dict[tuple[str, float], Kernel]) -> tuple[Table, Table]:
    """Figure 3: one data set of each kind, and the decision function at each lattice point."""
    lattice = np.array(list(product(LATTICE.grid, repeat=2)))
    is_test = np.arange(protocol.rows) < protocol.rows // FOLDS  # The generators shuffle.
    points: list[tuple[object, ...]] = []
    borders = []
    for kind, ((X, y), *_) in protocol.data.items():
        points += zip([kind] * len(X), *X.T, y, np.where(is_test, "test", "training"), strict=True)
        for key, kernel in kernels.items():
            if key[0] in (SIMULATED, CLASSICAL):
                training = X[~is_test]
                scores = decisions(kernel(training), y[~is_test], kernel(lattice, training))
                borders += [(kind, *key, *x, s) for x, s in zip(lattice, scores, strict=True)]
    return (
        table(["data", "x1", "x2", "label", "part"], points),
        table(["data", "source", "gate_db", "x1", "x2", "decision"], borders),
    )


def high_squeezing(protocol: Protocol) -> Table:
    """The ideal kernel's accuracy, which falls once its peak is narrower than the data's gaps."""
    kernels = {(level,): MeasuredKernel.from_kernel(_ideal(level)) for level in _HIGH_DB}
    return protocol.accuracies(kernels, ["gate_db"], protocol.divisions)


def squeezing_study(protocol: Protocol) -> Table:
    """Accuracy over the gate's and the ancilla's squeezing, with the paper's losses."""
    kernels = {
        (gate, ancilla): MeasuredKernel.from_kernel(_induced(gate, r_ancilla=db_to_r(ancilla)))
        for gate, ancilla in product(_STUDY_GATE_DB, _STUDY_ANCILLA_DB)
    }
    return protocol.accuracies(kernels, ["gate_db", "ancilla_db"], protocol.study_divisions)


def best_rows(study: Table) -> Table:
    """For each kind of data, the most accurate row; of equal ones, the first."""
    best = [
        np.argmax(np.where(study["data"] == kind, study["accuracy"].round(9), -1))
        for kind in dict.fromkeys(study["data"])
    ]
    return {name: column[best] for name, column in study.items()}


def transmissivity_study(protocol: Protocol) -> dict[str, Table]:
    """The kernel and the accuracy when the beam splitter is set wrong and the gain is not.

    The beam splitter's angle is off by a constant, as from a bias on its modulator. The error
    is given as the largest that this makes in T, which is where T is near ½.
    """
    kernels = {
        (level, error): MeasuredKernel.from_kernel(_induced(level, angle_error=-math.asin(error)))
        for level, error in product((GATE_DB[0], GATE_DB[-1]), _T_ERRORS)
    }
    shapes = [
        (*key, *point)
        for key, kernel in kernels.items()
        for point in zip(LATTICE.differences, kernel.values, strict=True)
    ]
    names = ["gate_db", "T_error"]
    return {
        "transmissivity_kernels": table([*names, "difference", "kernel"], shapes),
        "transmissivity_study": protocol.accuracies(kernels, names, protocol.study_divisions),
    }


def _ideal(decibels: float) -> CVKernel:
    return CVKernel("squeezing_phase", {"r": db_to_r(decibels)})


def _induced(decibels: float, **others: float) -> CVKernel:
    return CVKernel("measurement_induced", {"r": db_to_r(decibels), **others})


def _measure(
    gate: InducedGate, value: float, gain: float, shots: int, generator: np.random.Generator
) -> tuple[float, ...]:
    """Vq, Vp and κ from shots at both detectors, with the feedforward in post-processing."""
    samples = {}
    for angle in ANGLES:
        output, ancilla = gate.shots(LATTICE.low, value, angle, shots, generator, is_optical=False)
        samples[angle] = output + gain * math.sin(angle) * ancilla
    state = tomography(samples, hbar=2, gaussian=True)
    return *state.covariance.diagonal(), state.vacuum_probability
