"""A Strawberry Fields engine that takes many shots at once, feedforward included."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from ..backends import Accuracy
from ..backends.selection import GAUSSIAN
from ..circuit import Circuit, CircuitLike, Instruction, load_circuit
from ..circuit.batch import Batch
from ..circuit.expressions import Expression, Substitution, Value, apply, outcome
from ..circuit.feedforward import NonlinearFeedforward
from ..circuit.lowering import Lowered, lower
from ..errors import SettingsError, suggest
from ..readouts.draws import as_seed
from .outcomes import is_gaussian
from .shots import Sampler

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
    measured modes back in vacuum. A `select` post-selects the whole shot. Feedforward other than
    linear displacement is sampled, and gives samples but no state.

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
        from .result import AveragedResult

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

        batch = Batch({}, _count(shots, "shots"), "shot {}".format)
        sampler = Sampler(self._generator, self._accuracy)
        try:
            lowered = _lowered(instructions)
        except NonlinearFeedforward:
            readings, final = sampler.in_turn(instructions, batch), None
        else:
            final = self._final_state(lowered, register)
            readings = sampler.at_once(lowered, batch)

        history: dict[int, list[np.ndarray]] = {}
        selects = {}
        measurements = [line for line in instructions if line.operation.measures]
        for line, reading in zip(measurements, readings, strict=True):
            values = reading * unit if line.operation.kind == "homodyne" else reading
            for mode, column in zip(line.modes, values, strict=True):
                history.setdefault(mode, []).append(column)
                selects[mode] = line.argument("select")
        heralded = frozenset(mode for mode, select in selects.items() if select is not None)
        return AveragedResult(history, heralded, final, modes, _unmeasured(instructions, register))

    def _final_state(self, lowered: Lowered, register: list[int]) -> Any:
        from ..strawberry import sf
        from .result import FinalState

        network = lowered.network
        if self.backend == "gaussian":
            GAUSSIAN.check(network)
        wires = {m: w for m, w in zip(lowered.modes, network.outputs, strict=True) if m in register}
        as_gaussian = self.backend != "fock" and is_gaussian(network)
        return FinalState(network, wires, as_gaussian, self._accuracy, sf.hbar)

    def __repr__(self) -> str:
        return f"Engine({self.backend!r})"


@lru_cache(maxsize=16)
def _lowered(instructions: tuple[Instruction, ...]) -> Lowered:
    return lower(instructions, Substitution({}))


def _unmeasured(lines: Sequence[Instruction], register: list[int]) -> list[int]:
    """The modes that are in use, and whose last line is no measurement."""
    last = {mode: line for line in lines for mode in line.modes}
    return [mode for mode in register if mode in last and not last[mode].operation.measures]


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
