"""Which backend runs a group of modes: the one asked for, or else the cheapest that can."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from ..checks import one_of
from ..errors import CVKernelError, LimitError, RoundingError, UnsupportedError
from .base import Accuracy, Backend, Side
from .fock import FockBackend
from .gaussian.backend import GaussianBackend
from .mps import MatrixProductBackend
from .photons.backend import PhotonBackend

Result = TypeVar("Result")

_STAND_IN_TOL = 1e-9
"""Where `auto` gives up an exact method for speed, it asks at least this of the other."""

_WORTH_TRUNCATING = 1.5
"""How many times quicker a truncated basis must be before it replaces an exact method."""

_NEGLIGIBLE_SECONDS = 0.01
"""An exact method that is this quick is taken without asking what the others would cost."""


def _named(backend: Backend) -> Backend:
    backend.is_named = True
    return backend


GAUSSIAN, PHOTONS, FOCK = map(_named, (GaussianBackend(), PhotonBackend(), FockBackend()))

AUTO = [GAUSSIAN, PHOTONS, FOCK, _named(MatrixProductBackend())]
"""The backends that `auto` chooses from, the exact ones first."""

_STOCK_NAMES = ("sf.gaussian", "sf.fock", "sf.bosonic")


@dataclass(frozen=True)
class Choice:
    """A backend, what it is asked for, why it was chosen, and its own estimate on one core."""

    backend: Backend
    accuracy: Accuracy
    reason: str
    seconds: float = 0.0


def backend_names() -> list[str]:
    """All that `find_backend` knows."""
    return ["auto", *(backend.name for backend in AUTO), *_STOCK_NAMES]


def find_backend(backend: Any) -> Backend | None:
    """The backend that a user named or passed; None for "auto"."""
    if isinstance(backend, Backend):
        return backend
    if not isinstance(backend, str):
        from .stock.backend import stock_backend

        return stock_backend(backend)
    if backend in _STOCK_NAMES:
        return _named_stock(backend)
    one_of(backend, "backend", backend_names())
    return next((ours for ours in AUTO if ours.name == backend), None)


@cache
def _named_stock(name: str) -> Backend:
    from .stock.backend import stock_backend

    return _named(stock_backend(name.removeprefix("sf.")))


def rank(
    requested: Backend | None, sides: Sequence[Side], pairs: int, accuracy: Accuracy
) -> list[Choice]:
    """The backends to try for `pairs` overlaps between the sides' states, the cheapest first."""
    if requested is not None:
        for network, _ in sides:
            requested.check(network)
        seconds = requested.cost(sides, pairs, accuracy)
        return [Choice(requested, accuracy, "it was asked for", _finite(seconds))]

    costs: dict[Backend, float] = {}
    accuracies: dict[Backend, Accuracy] = {}
    for backend in AUTO:
        if not all(backend.can_run(network) for network, _ in sides):
            continue
        exact = min(
            (cost for known, cost in costs.items() if not known.truncates), default=math.inf
        )
        accuracies[backend] = accuracy
        if backend.truncates and exact < math.inf:
            accuracies[backend] = Accuracy(min(accuracy.tol, _STAND_IN_TOL))
        if GAUSSIAN in costs or exact < _NEGLIGIBLE_SECONDS:
            continue
        seconds = backend.cost(sides, pairs, accuracies[backend])
        if seconds is None:
            del accuracies[backend]
        else:
            costs[backend] = seconds
    if not costs:
        raise _nothing_runs(sides)

    def handicapped(backend: Backend) -> float:
        return costs.get(backend, math.inf) * _WORTH_TRUNCATING**backend.truncates

    ranked = sorted(accuracies, key=handicapped)
    reason, least = _reason(ranked[0], costs, sides), costs[ranked[0]]
    return [Choice(b, accuracies[b], reason, _finite(costs.get(b, least))) for b in ranked]


def _finite(seconds: float | None) -> float:
    """A job that is past a backend's limits takes no time: it is refused at once."""
    if seconds is None or seconds == math.inf:
        return 0.0
    return seconds


def _reason(chosen: Backend, costs: dict[Backend, float], sides: Sequence[Side]) -> str:
    """Why this backend comes first, in words that follow "because"."""
    gates = [gate for network, _ in sides for gate in network.gates]
    beyond = next((gate for gate in gates if not PHOTONS.runs(gate)), None)
    reasons = []
    if chosen is GAUSSIAN:
        reasons.append("every gate is Gaussian")
    elif chosen is PHOTONS:
        reasons.append("the state is a sum of Gaussians times polynomials")
    elif beyond is not None:
        reasons.append(f"no exact method covers {beyond.origin}")
    if len(costs) > 1:
        estimates = [f"{seconds:.2g} s with {backend.name}" for backend, seconds in costs.items()]
        reasons.append("the estimates are " + " and ".join(estimates).replace("inf s", "too long"))
    return "; ".join(reasons) or "it alone can run the circuit"


def _nothing_runs(sides: Sequence[Side]) -> UnsupportedError:
    """Name, for each general backend, the first gate that it cannot run."""
    gates = [gate for network, _ in sides for gate in network.gates]
    problem = "No backend can run all of this circuit."
    for backend in (PHOTONS, FOCK):
        for origin in [gate.origin for gate in gates if not backend.runs(gate)][:1]:
            problem += f' {origin} cannot run on "{backend.name}".'
    return UnsupportedError(problem)


def try_in_turn(choices: Sequence[Choice], work: Callable[[Choice], Result]) -> Result:
    """``work(choice)`` for the first choice that does not refuse it.

    A backend may find only as it runs that its terms cancel, that its states outgrow a limit, or
    that they cannot answer what `work` asks. All sides then move to the next one together.
    """
    refusals: list[tuple[str, CVKernelError]] = []
    for choice in choices:
        if refusals:
            choice = replace(choice, reason=_quoted(*refusals[-1]).rstrip("."))
        try:
            return work(choice)
        except UnsupportedError as refusal:
            refusals.append((choice.backend.name, refusal))
        except (RoundingError, LimitError) as refusal:
            if choice.backend is GAUSSIAN:  # Any other method would be larger and less accurate.
                raise
            refusals.append((choice.backend.name, refusal))
    _, last = refusals[-1]
    if len(refusals) == 1:
        raise last
    reasons = " ".join(_quoted(*refusal) for refusal in refusals)
    raise type(last)(f"No method can do this. {reasons}")


def _quoted(name: str, refusal: CVKernelError) -> str:
    return f'"{name}" refused: {refusal}'
