"""A circuit's kernel beside its classical bound, as products over columns and groups of modes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ..backends import Accuracy, choose
from ..backends.gaussian.backend import propagate
from ..backends.photons.backend import photon_inputs
from ..backends.selection import FOCK
from ..checks import as_pair
from ..circuit.batch import Batch
from ..circuit.instruction import NO_DATA
from ..circuit.structure import factors
from ..errors import DataError, LimitError, SettingsError
from ..kernels import CVKernel
from ..kernels.feature_map import overlap_matrix
from ..kernels.job import Job
from ..kernels.matrix import spans
from ..limits import require_memory
from ..parallel import thread_map
from ..states import FockStates, GaussianStates, PhotonStates
from ..states.photons import is_tractable
from .bounds import Bound, Paths, PhotonBound
from .fock_bound import FockBound
from .probe import Split, split_job, split_network
from .rounding import rounding_errors

_TRUNCATION_ERROR = 1e-7
"""What a truncated state is trusted to, whatever was asked: about the root of a rounding error."""

_UNDERFLOW = 1e-290
"""Near the end of the floats, products lose their digits and their errors vanish."""

_CHUNK_NUMBERS = 2**18
_DISPLACEMENT_WORK = 60


@dataclass(frozen=True)
class Overlaps:
    """The kernel and its bound, each with the most that it can be off, and the probe's purity."""

    kernel: np.ndarray
    bound: np.ndarray
    kernel_error: np.ndarray
    bound_error: np.ndarray
    purity: float

    @property
    def margin(self) -> np.ndarray:
        return self.kernel_error + self.bound_error + _UNDERFLOW

    def __mul__(self, other: Overlaps) -> Overlaps:
        return Overlaps(
            self.kernel * other.kernel,
            self.bound * other.bound,
            _product_error(self.kernel, self.kernel_error, other.kernel, other.kernel_error),
            _product_error(self.bound, self.bound_error, other.bound, other.bound_error),
            self.purity * other.purity,
        )


def _product_error(a: np.ndarray, da: np.ndarray, b: np.ndarray, db: np.ndarray) -> np.ndarray:
    return da * (np.abs(b) + db) + np.abs(a) * db


def _check_transmissivity(value: Any) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise SettingsError(f"transmissivity must be in [0, 1], but is {value!r}.")


class Comparison:
    """A kernel's circuit, ready for any rows. It ignores the kernel's choice of backend."""

    def __init__(self, kernel: CVKernel, transmissivity: float = 1.0, tol: float = 1e-8) -> None:
        _check_transmissivity(transmissivity)
        self._kernel = kernel
        self._job = Job(kernel.job().template, None, Accuracy(tol))
        self.split = split_job(self._job)
        networks = factors(self.split.with_loss(transmissivity).network)
        self._groups = [_Group(split_network(n), self._job) for (n,) in networks if n.outputs]

    def work(self, columns: int) -> float:
        """About how many multiplications one pair of rows needs."""
        repeats = columns if self._job.template.columns is None else 1
        return repeats * sum(group.work for group in self._groups)

    @property
    def joins_truncated_modes(self) -> bool:
        """Whether loss would call for density matrices of several modes, which are slow."""
        return any(group.is_truncated and group.modes > 1 for group in self._groups)

    def __call__(self, X: Any, Y: Any = None) -> Overlaps:
        """Matrices between the rows of `X` and `Y`, or among those of `X`."""
        data = [self._kernel.circuit_inputs(rows) for rows in as_pair(X, Y) if rows is not None]
        if not (pairs := len(data[0]) * len(data[-1])):
            raise DataError("The witness needs at least one row on each side.")
        require_memory(128 * pairs, f"The witness of {pairs:,} pairs", "Use fewer rows.")
        parts = (
            group.overlaps(batches)
            for batches in zip(*map(self._columns, data), strict=True)
            for group in self._groups
        )
        product = next(parts)
        for part in parts:
            product *= part
        if not product.purity > _UNDERFLOW:
            raise LimitError(
                f"Over {data[0].shape[1]} columns the probe's purity is below {_UNDERFLOW:g}, "
                "which is too small to compute with. Analyse fewer columns at a time."
            )
        return product

    def _columns(self, rows: np.ndarray) -> Iterator[Batch]:
        """The checked settings for each factor. Both rows of a pair circuit get the same ones."""
        template = self._job.template
        batch = template.batch(rows, "xj" if template.is_pair else "x")
        if template.is_pair:
            batch = Batch(
                {**batch.data, **template.batch(rows, "xi").data}, batch.size, batch.describe
            )
        template.lowered.check(batch)
        return (batch.take(part) for part in np.arange(batch.size).reshape(-1, len(rows)))


class _Group:
    """Modes that gates join."""

    def __init__(self, parts: Split, job: Job) -> None:
        self._parts = parts
        # With no pairs to weigh, the choice never gives up an exact method for a quicker one.
        backend = choose(None, [(parts.network, NO_DATA)], 0, job.accuracy).backend
        self._job = replace(job, backend=backend)
        self._purity = float(overlap_matrix(self._job, [(parts.probe, NO_DATA)]).fill()[0, 0])
        photons = 2 * tuple(photon_inputs(parts.probe).values())
        needs_fock = not (parts.only_displaces or is_tractable(photons, pure=False))
        self._probe_backend = FOCK if needs_fock else backend
        self.is_truncated = self._probe_backend is FOCK
        self.modes = len(parts.probe.outputs)

    @cached_property
    def _bound(self) -> Bound:
        probe = self._probe_backend.simulate(self._parts.probe, NO_DATA, self._job.accuracy).states
        if isinstance(probe, FockStates):
            return FockBound(probe)
        if isinstance(probe, PhotonStates):
            return PhotonBound(probe.gaussian, probe.response[..., 0], probe.photons)
        assert isinstance(probe, GaussianStates)
        return PhotonBound(probe, np.empty((0, len(probe.mean))), ())

    @property
    def work(self) -> float:
        return _DISPLACEMENT_WORK if self._parts.only_displaces else self._bound.work

    def overlaps(self, batches: tuple[Batch, ...]) -> Overlaps:
        network = self._parts.network
        bound = (
            self._displaced(batches) if self._parts.only_displaces else self._integrated(batches)
        )
        kernel = overlap_matrix(self._job, [(network, batch) for batch in batches]).fill()
        shares = [rounding_errors(network, batch) for batch in batches]
        error = shares[0][:, None] + shares[-1]
        if self.is_truncated:
            error += _TRUNCATION_ERROR * 2 ** (self.modes - 1)
        return Overlaps(kernel, bound, error, error, self._purity)

    def _displaced(self, batches: tuple[Batch, ...]) -> np.ndarray:
        """u - u′ is the same at every point, so the bound is the purity times exp(-|u - u′|²/4)."""
        from scipy.spatial.distance import cdist

        origin = np.zeros(2 * len(self._parts.encoding.outputs))
        shifts = [
            (inverses @ places[..., None])[..., 0]
            for inverses, places in (self._encodings(batch, origin) for batch in batches)
        ]
        return self._purity * np.exp(-cdist(shifts[0], shifts[-1], "sqeuclidean") / 4)

    def _integrated(self, batches: tuple[Batch, ...]) -> np.ndarray:
        sides = [self._encodings(batch, self._bound.centre) for batch in batches]
        (inverses, places), (other_inverses, other_places) = sides[0], sides[-1]
        bound = np.empty((len(places), len(other_places)))
        is_square = len(sides) == 1
        rows, others = (
            np.triu_indices(len(places)) if is_square else np.indices(bound.shape).reshape(2, -1)
        )

        def fill(chunk: slice) -> None:
            i, j = rows[chunk], others[chunk]
            bound[i, j] = self._bound(
                Paths.of(inverses[i], other_inverses[j], places[i] - other_places[j])
            )

        thread_map(fill, spans(len(rows), max(1, _CHUNK_NUMBERS // self._bound.size)))
        if is_square:
            bound[others, rows] = bound[rows, others]
        return bound

    def _encodings(self, batch: Batch, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each setting, S⁻¹ = ΩᵀSᵀΩ and the place that `centre` is carried to."""
        encoding = self._parts.encoding
        states, response = propagate(encoding, batch, encoding.outputs)
        transposed = np.broadcast_to(response.transpose(2, 0, 1), (batch.size, *response.shape[:2]))
        omega = np.kron(np.eye(len(encoding.outputs)), [[0, 1], [-1, 0]])
        return omega.T @ transposed @ omega, states.mean.T + centre @ transposed
