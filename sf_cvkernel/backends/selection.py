"""Which backend runs a group of modes: the one asked for, or else the cheapest that can."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from ..circuit.batch import Batch
from ..circuit.network import Network
from ..errors import (
    BackendError,
    CVKernelError,
    LimitError,
    RoundingError,
    SettingsError,
    UnsupportedError,
    suggest,
)
from ..states.hafnians import estimated_terms
from ..states.photons import MOST_IN_ONE_MODE, hafnian_order, is_tractable
from .base import Accuracy, Backend, Side
from .fock import FockBackend
from .gaussian.backend import GaussianBackend
from .gaussian.propagation import propagate
from .gaussian.tape import record
from .photons.backend import PhotonBackend, photon_inputs


def _named(backend: Backend) -> Backend:
    backend.is_named = True
    return backend


GAUSSIAN, PHOTONS, FOCK = map(_named, (GaussianBackend(), PhotonBackend(), FockBackend()))
_OURS = {backend.name: backend for backend in (GAUSSIAN, PHOTONS, FOCK)}
NAMES = ("auto", *_OURS, "sf.gaussian", "sf.fock", "sf.bosonic")

Result = TypeVar("Result")

_STAND_IN_TOL = 1e-9
"""Where `auto` gives up an exact method for speed, it asks at least this of the other."""

_NEGLIGIBLE_SECONDS = 0.01


@dataclass(frozen=True)
class Choice:
    backend: Backend
    accuracy: Accuracy
    reason: str
    seconds: float = 0.0
    """The backend's own estimate of the whole job, on one core."""


def find_backend(backend: Any) -> Backend | None:
    """The backend that a user named or passed; None for "auto"."""
    if isinstance(backend, Backend):
        return backend
    if not isinstance(backend, str):
        from .stock.backend import stock_backend

        return stock_backend(backend)
    if backend not in NAMES:
        raise SettingsError(f"There is no backend {backend!r}. {suggest(backend, NAMES)}")
    return _named_stock(backend) if backend.startswith("sf.") else _OURS.get(backend)


@cache
def _named_stock(name: str) -> Backend:
    from .stock.backend import stock_backend

    return _named(stock_backend(name.removeprefix("sf.")))


def is_exact(requested: Backend | None, network: Network) -> bool:
    """Whether the network runs on compiled loops alone, at well under a microsecond a state."""
    if requested is not None:
        return not requested.is_costly
    return any(network.names <= set(backend.primitives) for backend in (GAUSSIAN, PHOTONS))


def rank(
    requested: Backend | None, sides: Sequence[Side], pairs: int, accuracy: Accuracy
) -> list[Choice]:
    """The backends to try for `pairs` overlaps between the sides' states, the cheapest first."""
    choice = choose(requested, sides, pairs, accuracy)
    choices = [replace(choice, seconds=choice.backend.cost(sides, pairs, accuracy) or 0.0)]
    if requested is None and choice.backend is not FOCK:
        choices.append(Choice(FOCK, accuracy, "", choices[0].seconds))
    return choices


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


def first_that_works(
    requested: Backend | None,
    sides: Sequence[Side],
    pairs: int,
    accuracy: Accuracy,
    work: Callable[[Choice], Result],
) -> Result:
    """``work(choice)`` for the backend asked for, or for the cheapest that does not refuse it."""
    return try_in_turn(rank(requested, sides, pairs, accuracy), work)


def choose(
    requested: Backend | None, sides: Sequence[Side], pairs: int, accuracy: Accuracy
) -> Choice:
    """The backend for `pairs` overlaps between the states of two sides, or of one with itself."""
    networks = [network for network, _ in sides]
    both = networks[0], networks[-1]
    photons = tuple(n for network in both for n in photon_inputs(network).values())
    pure = all(network.is_pure for network in networks)
    if requested is not None:
        for network in networks:
            requested.check(network)
        if requested is PHOTONS and not is_tractable(photons, pure):
            raise BackendError(
                'The circuit has too many photons for the backend "photons", which takes '
                f'{MOST_IN_ONE_MODE} in one mode, or about as many in all. Use backend="auto".'
            )
        return Choice(requested, accuracy, "it was asked for")

    if all(network.is_gaussian for network in networks):
        return Choice(GAUSSIAN, accuracy, "every gate is Gaussian")
    if beyond := [g for n in networks for g in n.gates if g.name not in PHOTONS.primitives]:
        hardest = next((g for g in beyond if g.name != "herald_q"), beyond[0])
        return Choice(FOCK, accuracy, f"no exact method covers {hardest.origin}")
    if not is_tractable(photons, pure):
        return Choice(FOCK, accuracy, "there are too many photons for the exact method")

    reason = "number states pass through Gaussian gates"
    exact = pairs * _photon_seconds(networks, photons, pure)
    if exact < _NEGLIGIBLE_SECONDS or accuracy.cutoff is not None:
        return Choice(PHOTONS, accuracy, reason)
    truncated = _fock_seconds(sides, pairs, pure)
    reason += f"; estimated {exact:.2g} s with photons and {truncated:.2g} s with fock"
    if exact <= 1.5 * truncated:
        return Choice(PHOTONS, accuracy, reason)
    return Choice(FOCK, replace(accuracy, tol=min(accuracy.tol, _STAND_IN_TOL)), reason)


# The constants below are seconds on one core of the benchmark machine. Only their ratios matter.


def _photon_seconds(networks: Sequence[Network], photons: tuple[int, ...], pure: bool) -> float:
    quadratures = 2 * len(networks[0].outputs)
    size = quadratures + 2 * len(photons) + 1
    if all(record(network).is_shared for network in networks):
        elimination = 2.0 * size
    else:
        elimination = (size**3 - (size - quadratures) ** 3) / 6 + 2 * size**2
    return 0.06e-9 * elimination + 0.3e-9 * estimated_terms(hafnian_order(photons, pure)) + 1e-9


def _fock_seconds(sides: Sequence[Side], pairs: int, pure: bool) -> float:
    seconds, smallest = 0.0, math.inf
    for network, batch in sides:
        modes, top = len(network.outputs), _top_photons(network, batch)
        if top > 1000:
            return math.inf
        basis = float(min(math.comb(top + modes, modes), 10**12))
        entries = basis if pure else basis**2 / 3
        per_gate = 1e-4 + batch.size * entries * (8e-9 + 0.1e-9 * top)
        seconds += per_gate * len(network.gates)
        smallest = min(smallest, basis)
    compared = smallest / 2 ** min(modes, 4)
    return seconds + pairs * (2e-9 + (0.08e-9 * 2 * compared if pure else 0.02e-9 * compared**2))


def _top_photons(network: Network, batch: Batch) -> int:
    """About the largest total photon number that the Fock basis would need."""
    photons = sum(photon_inputs(network).values())
    if network.names <= {"fock", "rotate", "split", "loss"}:
        return photons
    sample = batch.take(np.arange(0, batch.size, math.ceil(batch.size / 256)))
    states, _ = propagate(network, sample)
    widest = np.linalg.eigvalsh(states.covariance.transpose(2, 0, 1)).max()
    tail = 44 / math.log((widest + 1) / (widest - 1 + 1e-9)) if widest < 1e4 else 1e4
    amplitude = math.sqrt(np.square(states.mean).sum(axis=0).max()) / 2
    return round(min((amplitude + math.sqrt(photons * widest) + 3.5) ** 2 + tail, 1e4))
