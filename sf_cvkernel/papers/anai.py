"""Anai et al., "Continuous-variable quantum kernel method on a programmable photonic quantum
processor": Figures 2 to 4, and the studies that its discussion leaves open.

An ideal gate squeezes the vacuum to the variances T and 1/T (Eq. 20), and the kernel is the
vacuum probability of that state, κ = 2 / √((T + 1)(1/T + 1)).

No measured data go in. The "experiment" is a simulation of the paper's shots.
"""

import math
from itertools import product

import numpy as np

from ..kernels import CVKernel
from ..lab import MeasuredKernel
from ..lab.gate.induced_gate import InducedGate
from ..readouts import tomography
from ..readouts.tomogram import ANGLES, vacuum_overlap
from ..units import db_to_r
from .anai_protocol import FOLDS, GENERATORS, LATTICE, RBF, Case, Protocol, decisions
from .tables import ResultTable, stacked

__all__ = ["Protocol", "reproduce"]

GATE_DB = (2, 4, 6, 8)
IDEAL, LOSSY, SIMULATED, CLASSICAL = "theory", "theory with loss", "simulated experiment", "RBF"

_HIGH_DB = (8, 15, 20, 25, 30, 35, 40, 50)
_STUDY_GATE_DB, _STUDY_ANCILLA_DB = (2, 4, 6, 8, 12, 16, 20), (0, 3, 6, 10, 15)
_LEVELS = ("squeezing_db", "antisqueezing_db", "squeezing_deviation", "antisqueezing_deviation")
_T_ERRORS = (-0.2, -0.1, -0.03, 0.0, 0.03, 0.1, 0.2)


def reproduce(protocol: Protocol | None = None) -> dict[str, ResultTable]:
    """Every table, by name. Each maps its columns' names to arrays."""
    protocol = protocol or Protocol()
    levels, values = output_states(protocol)
    cases: list[Case] = []
    for source, level in product((IDEAL, LOSSY, SIMULATED), GATE_DB):
        is_theirs = (values["source"] == source) & (values["gate_db"] == level)
        cases.append(
            ({"source": source, "gate_db": level}, MeasuredKernel(values["kernel"][is_theirs]))
        )
    cases.append(({"source": CLASSICAL, "gate_db": 0}, RBF))
    points, borders = boundaries(protocol, cases)
    squeezing = squeezing_study(protocol)
    return {
        "figure_2a": levels,
        "figure_2b": values,
        "figure_3": borders,
        "figure_3_points": points,
        "figure_4": protocol.accuracies(cases, protocol.divisions),
        "high_squeezing": high_squeezing(protocol),
        "squeezing_study": squeezing,
        "best_squeezing": best_rows(squeezing),
        **transmissivity_study(protocol),
    }


def output_states(protocol: Protocol) -> tuple[ResultTable, ResultTable]:
    """Figure 2: the output's squeezing and antisqueezing levels in dB, and the kernel."""
    generator = np.random.default_rng(protocol.seed)
    levels, values = [], []
    for level in GATE_DB:
        gate = InducedGate.of(_induced(level).template)
        transmissivities, gains = gate.knobs(LATTICE.low, LATTICE.grid)
        for value, T, gain in zip(LATTICE.grid, transmissivities, gains, strict=True):
            states = {
                IDEAL: [_exact(T, 1 / T)],
                LOSSY: [_exact(*gate.covariance(LATTICE.low, value).diagonal())],
                SIMULATED: [
                    _measure(gate, value, gain, protocol.shots, generator)
                    for _ in range(protocol.repeats)
                ],
            }
            for source, repeats in states.items():
                names = {"source": source, "gate_db": level, "difference": value - LATTICE.low}
                in_db, kappa = 10 * np.log10(np.array(repeats)[:, :2]), np.array(repeats)[:, 2]
                levels.append(
                    names | dict(zip(_LEVELS, [*in_db.mean(0), *in_db.std(0)], strict=True))
                )
                values.append(names | {"kernel": kappa.mean(), "deviation": kappa.std()})
    return stacked(levels), stacked(values)


def boundaries(protocol: Protocol, cases: list[Case]) -> tuple[ResultTable, ResultTable]:
    """Figure 3: one data set of each kind, and the decision function at each lattice point."""
    lattice = np.array(list(product(LATTICE.grid, repeat=2)))
    is_test = np.arange(protocol.rows) < protocol.rows // FOLDS  # The generators shuffle.
    parts = np.where(is_test, "test", "training")
    points, borders = [], []
    for kind, data_sets in protocol.data.items():
        X, y = data_sets[0]
        points.append({"data": kind, "x1": X[:, 0], "x2": X[:, 1], "label": y, "part": parts})
        training, places = X[~is_test], {"x1": lattice[:, 0], "x2": lattice[:, 1]}
        for names, kernel in cases:
            if names["source"] in (SIMULATED, CLASSICAL):
                scores = decisions(kernel(training), y[~is_test], kernel(lattice, training))
                borders.append({"data": kind, **names, **places, "decision": scores})
    return stacked(points), stacked(borders)


def high_squeezing(protocol: Protocol) -> ResultTable:
    """The ideal kernel's accuracy, which falls once its peak is narrower than the data's gaps."""
    cases: list[Case] = []
    for level in _HIGH_DB:
        kernel = CVKernel("squeezing_phase", {"r": db_to_r(level)})
        cases.append(({"gate_db": level}, MeasuredKernel.from_kernel(kernel)))
    return protocol.accuracies(cases, protocol.divisions)


def squeezing_study(protocol: Protocol) -> ResultTable:
    """Accuracy over the gate's and the ancilla's squeezing, with the paper's losses."""
    cases: list[Case] = []
    for level, ancilla in product(_STUDY_GATE_DB, _STUDY_ANCILLA_DB):
        kernel = MeasuredKernel.from_kernel(_induced(level, r_ancilla=db_to_r(ancilla)))
        cases.append(({"gate_db": level, "ancilla_db": ancilla}, kernel))
    return protocol.accuracies(cases, protocol.study_divisions)


def best_rows(study: ResultTable) -> ResultTable:
    """For each kind of data, the most accurate row; of equal ones, the first."""
    accuracies = study["accuracy"].round(9)
    best = [np.argmax(accuracies * (study["data"] == kind)) for kind in GENERATORS]
    return {name: column[best] for name, column in study.items()}


def transmissivity_study(protocol: Protocol) -> dict[str, ResultTable]:
    """The kernel and the accuracy when the beam splitter is set wrong and the gain is not.

    The beam splitter's angle is off by a constant, as from a bias on its modulator. The error
    is given as the largest that this makes in T, which is where T is near ½.
    """
    cases: list[Case] = []
    shapes = []
    for level, error in product((min(GATE_DB), max(GATE_DB)), _T_ERRORS):
        names = {"gate_db": level, "T_error": error}
        kernel = MeasuredKernel.from_kernel(_induced(level, angle_error=-math.asin(error)))
        cases.append((names, kernel))
        shapes.append({**names, "difference": LATTICE.differences, "kernel": kernel.values})
    return {
        "transmissivity_kernels": stacked(shapes),
        "transmissivity_study": protocol.accuracies(cases, protocol.study_divisions),
    }


def _induced(decibels: float, **others: float) -> CVKernel:
    return CVKernel("measurement_induced", {"r": db_to_r(decibels), **others})


def _exact(vq: float, vp: float) -> tuple[float, ...]:
    """Vq, Vp and κ of a state at the origin."""
    return vq, vp, vacuum_overlap(0.0, 0.0, vq, vp, 0.0)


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
