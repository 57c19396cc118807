"""The values that an operation's parameters may take."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..errors import CircuitError
from .batch import Batch
from .expressions import Array, Expression, Uses, Value, derived, entries, real, uses
from .spelling import quote

MATRIX_TOLERANCE = 1e-6
"""How far a matrix may be from unitary, symplectic and so on; as in Strawberry Fields."""


@dataclass(frozen=True)
class Domain:
    """Any plain option: the base for those that do restrict a value. `noun` says how."""

    noun: str

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers only."""
        return False

    def fits(self, value: Value, modes: int) -> bool:
        """Whether the value is of the right type and shape for so many modes."""
        return not isinstance(value, Array | Expression)

    def may_come_to_fit(self, value: Value) -> bool:
        """Whether a hyperparameter may yet make the value the array that is wanted."""
        if not (isinstance(self, Several | Matrix) and isinstance(value, Expression)):
            return False
        return bool(value.uses & Uses.PARAMETER) and not value.uses & Uses.OUTCOME

    def conditions(self, value: Value) -> Iterator[tuple[Value, "Interval"]]:
        """Scalars made from the value, each with the range that it must lie in."""
        yield from ()

    def normalised(self, value: Value, modes: int) -> Value:
        """The value in the form that the operation's definition expects."""
        return value


@dataclass(frozen=True)
class Interval(Domain):
    """A finite number from `low` to `high`."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    complex: bool = False
    takes_outcomes: bool = True

    @property
    def is_whole(self) -> bool:
        return self.whole

    def fits(self, value: Value, modes: int) -> bool:
        if self.whole and uses(value) & (Uses.DATA | Uses.OUTCOME):
            return False
        if not self.takes_outcomes and uses(value) & Uses.OUTCOME:
            return False
        return isinstance(value, float | complex | Expression)

    def conditions(self, value: Value) -> Iterator[tuple[Value, "Interval"]]:
        yield value, self

    def normalised(self, value: Value, modes: int) -> Value:
        if self.complex or uses(value) & Uses.OUTCOME:
            return value
        return real(value)

    def holds(self, numbers: Any) -> Any:
        """For each number, whether it lies in the interval."""
        if isinstance(numbers, float) and not self.whole:  # NumPy is slow on one number.
            return np.bool_(math.isfinite(numbers) and self.low <= numbers <= self.high)
        valid = np.isfinite(numbers)
        if np.iscomplexobj(numbers):
            valid = valid & (self.complex | (np.abs(numbers.imag) <= 1e-12 * np.abs(numbers)))
            numbers = numbers.real
        if self.low > -math.inf:
            valid = valid & (numbers >= self.low) & (numbers <= self.high)
        return valid & (np.floor(numbers) == numbers) if self.whole else valid


@dataclass(frozen=True)
class Several(Domain):
    """A list of numbers: `length` of them for each mode, or in all if not `per_mode`."""

    each: Interval
    length: int = 1
    per_mode: bool = True

    @property
    def is_whole(self) -> bool:
        return self.each.whole

    def fits(self, value: Value, modes: int) -> bool:
        wanted = self.length * (modes if self.per_mode else 1)
        given = entries(value)
        return len(given) == wanted and all(self.each.fits(entry, 1) for entry in given)

    def conditions(self, value: Value) -> Iterator[tuple[Value, Interval]]:
        return ((entry, self.each) for entry in entries(value))

    def normalised(self, value: Value, modes: int) -> Value:
        return Array.of([self.each.normalised(entry, 1) for entry in entries(value)])


@dataclass(frozen=True)
class Matrix(Domain):
    """An array with a property. `defect` measures its distance from having it.

    If it `is_rigid`, no entry can change alone and keep the property.
    """

    shape: Callable[[Array, int], tuple[int, ...] | None]
    defect: Callable[[np.ndarray], float]
    is_rigid: bool = False

    def fits(self, value: Value, modes: int) -> bool:
        return (
            isinstance(value, Array)
            and not value.uses & Uses.OUTCOME
            and self.shape(value, modes) is not None
            and all(COMPLEX.fits(entry, 1) for entry in value.entries)
        )

    def conditions(self, value: Value) -> Iterator[tuple[Value, Interval]]:
        if isinstance(value, Array):
            (defect,) = derived(self._finite_defect, value, 1)
            yield defect, DEFECT

    def normalised(self, value: Value, modes: int) -> Value:
        return Array(self.shape(value, modes) or (), value.entries)

    def _finite_defect(self, matrix: np.ndarray) -> float:
        return self.defect(matrix) if (np.abs(matrix) < 1e100).all() else math.inf


@dataclass(frozen=True)
class OneOf(Domain):
    """One of a few fixed options."""

    options: tuple[Any, ...]

    def fits(self, value: Value, modes: int) -> bool:
        return value in self.options


@dataclass(frozen=True)
class Requirement:
    """A condition on one value, with the words to use when it fails."""

    value: Value
    interval: Interval
    demand: str
    written: Value
    """The value as the user wrote it, or words for it."""

    @property
    def subject(self) -> str:
        return self.written if isinstance(self.written, str) else quote(self.written)

    @cached_property
    def test(self) -> tuple[Value, Interval]:
        """The same condition at its cheapest. An arccos that is only undone is never worked out."""
        is_angle = isinstance(self.value, Expression) and self.value.function in (
            np.arccos,
            np.arcsin,
        )
        if is_angle and self.interval == REAL and not self.value.uses & Uses.COMPLEX:
            return self.value.args[0], Interval("a cosine or sine", -1, 1)
        return self.value, self.interval

    def check(self, batch: Batch) -> None:
        numbers = batch[self.value]
        valid = self.interval.holds(numbers)
        if valid.all():
            return
        index = int(np.argmin(valid))
        found = quote(np.ravel(numbers)[index].item())
        where = f" for {batch.describe(index)}" if np.ndim(numbers) else ""
        fact = f"got {found}" if found == self.subject else f"{self.subject} is {found}"
        raise CircuitError(f"{self.demand}, but {fact}{where}.")


def check_all(requirements: Sequence[Requirement], batch: Batch) -> None:
    """Raise the error of the first requirement that the batch fails."""
    found = batch.all(requirement.test[0] for requirement in requirements)
    for requirement, numbers in zip(requirements, found, strict=True):
        valid = requirement.test[1].holds(numbers)
        if valid is not np.True_ and not valid.all():
            requirement.check(batch)


def _square(per_mode: int) -> Callable[[Array, int], tuple[int, ...] | None]:
    return lambda array, modes: array.shape if array.shape == (per_mode * modes,) * 2 else None


def _levels(axes_per_mode: int) -> Callable[[Array, int], tuple[int, ...] | None]:
    """A ket or density matrix as a tensor, whether it was written flat or not."""

    def shape(array: Array, modes: int) -> tuple[int, ...] | None:
        axes = axes_per_mode * modes
        levels = round(len(array.entries) ** (1 / axes))
        if levels**axes != len(array.entries) or (axes > 32 and levels == 1):
            return None
        flat_density = axes_per_mode == 2 and array.shape == (levels**modes,) * 2
        if axes_per_mode == 1 or array.shape == (levels,) * axes:
            return (levels,) * axes
        return array.shape if flat_density else None

    return shape


def _bipartite_shape(array: Array, modes: int) -> tuple[int, ...] | None:
    fits = modes % 2 == 0 and array.shape in ((modes, modes), (modes // 2, modes // 2))
    return array.shape if fits else None


def _largest(matrix: np.ndarray) -> float:
    return float(np.abs(matrix).max())


def _form(size: int) -> np.ndarray:
    """The symplectic form, in Strawberry Fields' order: all q, then all p."""
    return np.kron([[0, 1], [-1, 0]], np.eye(size // 2))


def _unitary_defect(matrix: np.ndarray) -> float:
    return _largest(matrix @ matrix.conj().T - np.eye(len(matrix)))


def _gain(matrix: np.ndarray) -> float:
    return max(float(np.linalg.norm(matrix, 2)) - 1, 0.0)


def _symplectic_defect(matrix: np.ndarray) -> float:
    form = _form(len(matrix))
    return max(_largest(matrix @ form @ matrix.T - form), _largest(matrix.imag))


def _negativity(matrix: np.ndarray) -> float:
    return max(-np.linalg.eigvalsh(matrix)[0], _largest(matrix - matrix.conj().T))


def _covariance_defect(matrix: np.ndarray) -> float:
    return max(_negativity(matrix + 1j * _form(len(matrix))), _largest(matrix.imag))


def _graph_defect(matrix: np.ndarray) -> float:
    return _largest(matrix - matrix.T)


def _norm_defect(ket: np.ndarray) -> float:
    return abs(float(np.linalg.norm(ket)) - 1)


def square_density(tensor: np.ndarray) -> np.ndarray:
    """A density matrix in Strawberry Fields' order (i0, j0, i1, j1, ...), as a square matrix."""
    axes = list(range(tensor.ndim))
    side = math.isqrt(tensor.size)
    return tensor.transpose(axes[::2] + axes[1::2]).reshape(side, side)


def _density_defect(tensor: np.ndarray) -> float:
    matrix = square_density(tensor)
    return max(_negativity(matrix), abs(np.trace(matrix) - 1))


DEFECT = Interval("a defect", 0, MATRIX_TOLERANCE)
OPTION = Domain("a fixed value")
FLAG = OneOf("True or False", (True, False))
REAL = Interval("a finite real number")
COMPLEX = Interval("a finite number", complex=True)
AMPLITUDE = Interval("a finite real amplitude")
COMPLEX_AMPLITUDE = Interval("a finite amplitude", complex=True)
# Squeezing by r and back again leaves a rounding error of e^{2r} · 1e-16.
SQUEEZING = Interval("a squeezing parameter in [-12, 12]", -12, 12)
INITIAL_SQUEEZING = Interval("a squeezing parameter in [-20, 20]", -20, 20)
TRANSMISSIVITY = Interval("a transmissivity in [0, 1]", 0, 1)
EFFICIENCY = Interval("an efficiency in (0, 1]", 1e-12, 1)
INDISTINGUISHABILITY = Interval("an indistinguishability in [0, 1]", 0, 1)
SECOND_ORDER = Interval("a g2 in [0, 0.5]", 0, 0.5)
PHASE_SPREAD = Interval("a standard deviation of at least 0", 0)
MEAN_PHOTONS = Interval("a mean photon number of at least 0", 0)
GRAPH_PHOTONS = Interval("an unmeasured mean photon number of at least 0", 0, takes_outcomes=False)
DAMPING = Interval("a damping epsilon in [0.005, 10]", 0.005, 10)
PHOTONS = Interval(f"a fixed, whole photon number up to {limits.PHOTONS}", 0, limits.PHOTONS, True)
COUNTS = Several("one fixed, whole photon number for each mode", PHOTONS)
CLICKS = Several("a 0 or 1 for each mode", Interval("0 or 1", 0, 1, whole=True))
RATES = Several("one rate of at least 0 for each mode", MEAN_PHOTONS)
MEANS = Several("two real means for each mode", REAL, length=2)
QUBIT_ANGLES = Several("a state [theta, phi]", REAL, length=2, per_mode=False)
UNITARY = Matrix(
    "a unitary matrix with a row for each mode", _square(1), _unitary_defect, is_rigid=True
)
CONTRACTION = Matrix("a matrix without gain with a row for each mode", _square(1), _gain)
SYMPLECTIC = Matrix(
    "a symplectic matrix with two rows a mode", _square(2), _symplectic_defect, is_rigid=True
)
COVARIANCE = Matrix("a physical covariance with two rows a mode", _square(2), _covariance_defect)
GRAPH = Matrix("a symmetric matrix with a row for each mode", _square(1), _graph_defect)
BIPARTITE_GRAPH = Matrix("a bipartite graph on its modes", _bipartite_shape, lambda matrix: 0.0)
KET = Matrix("a normalised ket with as many levels for each mode", _levels(1), _norm_defect)
DENSITY = Matrix(
    "a density matrix with as many levels for each mode", _levels(2), _density_defect, is_rigid=True
)
