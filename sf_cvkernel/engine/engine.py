"""A Strawberry Fields engine that takes many shots at once, feedforward included."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ..backends import Accuracy
from ..backends.selection import FOCK, GAUSSIAN
from ..checks import one_of, whole_number
from ..circuit import CircuitLike
from ..circuit.batch import Batch
from ..circuit.expressions import Substitution
from ..circuit.feedforward import NonlinearFeedforward
from ..circuit.lowering import Lowered, lower
from ..circuit.network import Network
from ..errors import SettingsError
from ..readouts.draws import as_seed
from .history import History, PastRun
from .light import Light
from .programs import Lines, Program, by_name
from .shots import Readings, Sampler


class Engine:
    """Runs a program for any number of shots, which ``sf.Engine`` refuses with feedforward.

    A run starts from vacuum, unless its program is the ``sf.Program(parent)`` of one that has run.
    The result's state is averaged over all outcomes, with the measured modes back in vacuum.
    A `select` post-selects the whole shot. Feedforward other than linear displacement is sampled,
    and gives samples but no state.

    Parameters
    ----------
    backend
        "gaussian" or "fock", which is the form of the state, or "auto" for the one that fits.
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
        self.backend = one_of(backend, "backend", ("auto", "gaussian", "fock"))
        self.backend_options: dict[str, Any] = {}
        self._generator = np.random.default_rng(as_seed(random_state))
        self.reset(backend_options)

    def reset(self, backend_options: Mapping[str, Any] | None = None) -> None:
        """Forget the earlier runs, so that nothing continues them, and update the options."""
        options = {**self.backend_options, **_as_mapping(backend_options, "backend_options")}
        unknown = options.keys() - {"cutoff_dim"}
        if unknown:
            raise SettingsError(f"Engine takes only the option cutoff_dim, not {sorted(unknown)}.")
        cutoff = options.get("cutoff_dim")
        if cutoff is not None:
            cutoff = whole_number(cutoff, "cutoff_dim")
        self.backend_options = options
        self._accuracy = Accuracy(cutoff=cutoff)
        self._history = History()

    def run(
        self,
        program: CircuitLike | Sequence[CircuitLike],
        *,
        shots: int | None = None,
        args: Mapping[Any, Any] | None = None,
        modes: Sequence[int] | None = None,
    ) -> Any:
        """Take shots, and return an ``sf.Result`` in the units of ``sf.hbar``.

        Parameters
        ----------
        program
            An ``sf.Program``, read with ``sf.hbar``; or any other circuit, read with ħ = 2. Each
            shot of a list runs its programs in turn, and the samples are the last program's.
        shots
            By default, those in the program's run options or ``target`` line, or else 1.
        args
            Values of the free parameters, keyed by the parameters or their names.
        modes
            The modes of the returned state, and ``[]`` for no state. By default, those in the
            program's run options, or else all.
        """
        from ..strawberry import sf
        from .result import AveragedResult

        programs = _read(program)
        values = by_name(_as_mapping(args, "args"), programs)
        parent = self._history.parent_of(programs[0].stock)
        lines = parent.settled() if parent else ()
        options: dict[str, Any] = {}
        stages = []
        for each in programs:
            added = each.following(lines, values, sf.hbar)
            stages.append((each.stock, len(lines), len(lines) + len(added)))
            lines += added
            options.update(each.options)

        register = _register(programs[-1], lines)
        modes = _state_modes(options.get("modes") if modes is None else modes, register)
        shots = whole_number(options.get("shots", 1) if shots is None else shots, "shots")
        readings, state = self._take_shots(lines, shots, register)

        previous = parent.program if parent else None
        for stock, start, stop in stages:
            samples = _samples_by_mode(lines[:stop], readings, start, math.sqrt(sf.hbar / 2))
            if stock is not None:
                self._history.add(PastRun(stock, previous, lines[:stop], readings))
                for mode, runs in samples.items():
                    stock.reg_refs[mode].val = runs[-1]
            previous = stock
        return AveragedResult(samples, lines, state, modes)

    def _take_shots(self, lines: Lines, shots: int, register: list[int]) -> tuple[Readings, Any]:
        """What each measurement shows, and the state that is left, if it has an exact average."""
        batch = Batch({}, shots, "shot {}".format)
        sampler = Sampler(self._generator, self._accuracy)
        try:
            lowered = _lowered(lines)
        except NonlinearFeedforward:
            return sampler.in_turn(lines, batch), None
        if self.backend == "gaussian":
            GAUSSIAN.check(lowered.network)
        return sampler.at_once(lowered, batch), self._state(lowered, batch.constants(), register)

    def _state(self, lowered: Lowered, batch: Batch, register: list[int]) -> Any:
        """The state of every mode. A measured or unused one gets a wire in vacuum."""
        from ..strawberry import sf
        from .fock_state import AveragedFockState
        from .gaussian_state import AveragedGaussianState

        network = lowered.network
        wires = dict(zip(lowered.modes, network.outputs, strict=True))
        unused = max(network.wires, default=0) + 1
        modes = range(1 + max([0, *register, *wires]))
        whole = Network(network.gates, tuple(wires.get(mode, unused + mode) for mode in modes))
        if self.backend != "fock" and network.is_gaussian:
            return AveragedGaussianState(Light(whole, batch, Accuracy()), sf.hbar)
        # Only the Fock backend can tell whether a fixed cutoff is enough.
        backend = FOCK if self._accuracy.cutoff else None
        return AveragedFockState(Light(whole, batch, self._accuracy, backend), sf.hbar)

    def __repr__(self) -> str:
        return f"Engine({self.backend!r})"


def _as_mapping(given: Any, name: str) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise SettingsError(f"{name} must map names to values, but is {given!r}.")
    return given or {}


def _read(given: CircuitLike | Sequence[CircuitLike]) -> list[Program]:
    """One program or a list, in which each must start with the modes that the last one left."""
    if not isinstance(given, list | tuple):
        return [Program(given)]
    if not given:
        raise SettingsError("The list of programs is empty.")
    programs = [Program(each) for each in given]
    for position, (earlier, later) in enumerate(pairwise(programs), 1):
        if earlier.stock is None or later.stock is None:
            continue
        if not later.stock.can_follow(earlier.stock):
            raise SettingsError(
                f"Program {position} of the list does not start with the modes that program "
                f"{position - 1} ends with. Make it with sf.Program(previous)."
            )
    return programs


@lru_cache(maxsize=16)
def _lowered(lines: Lines) -> Lowered:
    return lower(lines, Substitution({}))


def _register(program: Program, lines: Lines) -> list[int]:
    """The modes that exist at the end."""
    if program.stock is not None:
        return [reference.ind for reference in program.stock.register]
    return list(range(1 + max(max(line.modes) for line in lines)))


def _state_modes(modes: Sequence[int] | None, register: list[int]) -> list[int]:
    if modes is None:
        return register
    listed = np.ravel(modes).tolist()
    if len(set(register).intersection(listed)) < len(listed):
        raise SettingsError(f"modes must be different ones of {register}, but are {listed}.")
    return list(map(int, listed))


def _samples_by_mode(
    lines: Lines, readings: Readings, start: int, unit: float
) -> dict[int, list[np.ndarray]]:
    """For each mode, the shots of its measurements from line `start` on, in the user's units."""
    samples: dict[int, list[np.ndarray]] = {}
    positions = [position for position, line in enumerate(lines) if line.operation.measures]
    for position, reading in zip(positions, readings, strict=False):
        if position < start:
            continue
        line = lines[position]
        if line.operation.kind == "homodyne":
            reading = reading * unit
        for mode, shots in zip(line.modes, reading, strict=True):
            samples.setdefault(mode, []).append(shots)
    return samples
