"""A Strawberry Fields engine that takes many shots at once, feedforward included."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..backends import Accuracy
from ..backends.selection import GAUSSIAN
from ..circuit import Circuit, CircuitLike, Instruction, load_circuit
from ..circuit.expressions import Expression, Substitution, Value, apply, entries, outcome
from ..circuit.lowering import Detection, lower
from ..errors import SettingsError, suggest
from .draws import as_seed
from .outcomes import draw_outcomes, is_gaussian

_BACKENDS = ("auto", "gaussian", "fock")

_HBAR_POWERS = {
    ("Xgate", "x"): -1,
    ("Zgate", "p"): -1,
    ("Vgate", "gamma"): 1,
    ("Gaussian", "r"): -1,
    ("MeasureHomodyne", "select"): -1,
}
"""The arguments that depend on ħ. Each takes this power of √(ħ/2) on its way to ħ = 2."""


class Engine:
    """Runs a program for any number of shots, which ``sf.Engine`` refuses with feedforward.

    Every run starts from vacuum. The result's state is averaged over all outcomes, with the
    measured modes back in vacuum. A `select` post-selects the whole shot.

    Parameters
    ----------
    backend
        "gaussian" or "fock", which is the form of the state, or "auto" for the one that fits.
        Photon counts come from the Fock basis on either.
    backend_options
        Perhaps ``{"cutoff_dim": n}``, which is refused if too low. By default it is chosen.
    random_state
        Seeds the engine. Its runs are independent of each other.

    Examples
    --------
    >>> from sf_cvkernel import load_circuit, vacuum_probability
    >>> program = load_circuit("measurement_induced").bind(xi=0, xj=math.pi).to_program()
    >>> result = Engine("gaussian").run(program, shots=10_000)
    >>> result.samples.shape, round(vacuum_probability(result.state), 4)
    ((10000, 1), 0.272)
    """

    def __init__(
        self,
        backend: str = "auto",
        backend_options: Mapping[str, Any] | None = None,
        *,
        random_state: Any = None,
    ) -> None:
        if backend not in _BACKENDS:
            hint = suggest(str(backend), _BACKENDS)
            raise SettingsError(f"Engine has no backend {backend!r}. {hint}")
        options = dict(backend_options or {})
        cutoff = options.pop("cutoff_dim", None)
        if options:
            raise SettingsError(f"Engine takes only the option cutoff_dim, not {[*options]}.")
        self.backend = backend
        self._accuracy = Accuracy(cutoff=None if cutoff is None else _count(cutoff, "cutoff_dim"))
        self._generator = np.random.default_rng(as_seed(random_state))

    def run(
        self,
        program: CircuitLike,
        *,
        shots: int | None = None,
        args: Mapping[str, complex] | None = None,
        modes: Sequence[int] | None = None,
    ) -> Any:
        """Take shots, and return an ``sf.Result`` in the units of ``sf.hbar``.

        Parameters
        ----------
        program
            An ``sf.Program``, read with ``sf.hbar``; or any other circuit, read with ħ = 2.
        shots
            By default, those in the program's run options, or else 1.
        args
            Values of the free parameters.
        modes
            The modes of the returned state. None means all, and ``[]`` no state.
        """
        from ..strawberry import sf
        from .result import AveragedResult, FinalState

        if shots is None:
            shots = getattr(program, "run_options", {}).get("shots", 1)
        circuit = _bound(load_circuit(program), args or {})
        unit = math.sqrt(sf.hbar / 2)
        instructions, register = circuit.instructions, list(range(circuit.modes[-1] + 1))
        if isinstance(program, sf.Program):
            instructions = _with_hbar_two(instructions, unit)
            register = [reference.ind for reference in program.register]
        modes = register if modes is None else list(modes)
        if len(set(register).intersection(modes)) < len(modes):
            raise SettingsError(f"modes must be different ones of {register}, but are {modes}.")

        lowered = lower(instructions, Substitution({}))
        network = lowered.network
        if self.backend == "gaussian":
            GAUSSIAN.check(network)
        drawn = [d for d in lowered.detections if d.instruction.argument("select") is None]
        counted = {w for d in drawn if _counts_photons(d) for w in d.wires}
        measured = network.marginal(wire for d in drawn for wire in d.wires)
        shots = _count(shots, "shots")
        outcomes = draw_outcomes(measured, counted, shots, self._generator, self._accuracy)

        history: dict[int, list[np.ndarray]] = {}
        selects = {}
        for detection in lowered.detections:
            values = self._readings(detection, outcomes, shots, unit)
            for mode, column in zip(detection.instruction.modes, values, strict=True):
                history.setdefault(mode, []).append(column)
                selects[mode] = detection.instruction.argument("select")
        heralded = frozenset(mode for mode, select in selects.items() if select is not None)
        wires = {m: w for m, w in zip(lowered.modes, network.outputs, strict=True) if m in register}
        as_gaussian = self.backend != "fock" and is_gaussian(network)
        final = FinalState(network, wires, as_gaussian, self._accuracy, sf.hbar)
        return AveragedResult(history, heralded, final, modes)

    def _readings(
        self, detection: Detection, outcomes: dict[int, np.ndarray], shots: int, unit: float
    ) -> list[np.ndarray]:
        """What one measurement shows on each of its modes."""
        line = detection.instruction
        kind = line.operation.kind
        if (select := line.argument("select")) is not None:
            values = [np.full(shots, value) for value in entries(select)]
        elif kind == "heterodyne":
            real, imaginary = (outcomes[wire] for wire in detection.wires)
            values = [(real + 1j * imaginary) / math.sqrt(2)]
        else:
            values = [outcomes[wire] for wire in detection.wires]
        if not _counts_photons(detection):
            return [values[0] * unit if kind == "homodyne" else values[0].astype(complex)]
        if (rates := line.argument("dark_counts")) is not None:
            dark = [self._generator.poisson(rate, shots) for rate in entries(rates)]
            values = list(np.add(values, dark))
        return [(column > 0 if kind == "click" else column).astype(int) for column in values]

    def __repr__(self) -> str:
        return f"Engine({self.backend!r})"


def _counts_photons(detection: Detection) -> bool:
    return detection.instruction.operation.kind in ("count", "click")


def _count(value: Any, name: str) -> int:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not (is_whole and value >= 1):
        raise SettingsError(f"{name} must be a whole number from 1, but is {value!r}.")
    return int(value)


def _bound(circuit: Circuit, args: Mapping[str, complex]) -> Circuit:
    values = {**circuit.defaults, **args}
    if missing := [name for name in circuit.placeholders if name not in values]:
        raise SettingsError(
            f"{circuit.source}: no value for {', '.join(map(repr, missing))}. "
            f"Pass args={{{missing[0]!r}: ...}}."
        )
    return circuit.bind(**values) if values else circuit


def _with_hbar_two(lines: tuple[Instruction, ...], unit: float) -> tuple[Instruction, ...]:
    """The same physics, where ħ = 2 makes each quadrature `unit` times smaller."""
    if unit == 1:
        return lines
    readings: dict[Expression, Value] = {}
    converted = []
    for line in lines:
        args = list(map(Substitution(readings), line.args))
        for index, parameter in enumerate(line.operation.parameters):
            power = _HBAR_POWERS.get((line.name, parameter.name))
            if power and args[index] is not None:
                args[index] = apply(np.multiply, args[index], unit**power)
        converted.append(replace(line, args=tuple(args)))
        for name in map(outcome, line.modes if line.operation.measures else ()):
            readings[name] = name * unit if line.operation.kind == "homodyne" else name
    return tuple(converted)
