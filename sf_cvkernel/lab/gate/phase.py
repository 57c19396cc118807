"""An offset θ in the output's homodyne angle, which the records measure in two ways.

    the detectors' covariance    c sin(φ + θ) = c cos θ · sin φ + c sin θ · cos φ
    the output's variance        V̄ − d cos 2(φ + θ) = V̄ − d cos 2θ · cos 2φ + d sin 2θ · sin 2φ

Both are linear in a vector whose direction is θ, or 2θ. Each difference gives one such vector,
and their weighted sum gives the run's. If the two ways disagree, the fault is no offset.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import DataError
from .moments import ANCILLA, OUTPUT, DetectorMoments, weighted_fit
from .wiring import BEYOND_CHANCE

_LARGEST_OFFSET = math.radians(30)
_WANDER = math.radians(6)
"""The disagreement between two measures of the offset that passes, however significant it is."""

_CAUSES = (
    "Records may be swapped, a phase lock lost, the phase modulator dead, or one detector late."
)


@dataclass(frozen=True)
class PhaseOffset:
    """An angle and its standard error, in radians. The error is inf if nothing shows the angle."""

    angle: float = 0.0
    error: float = math.inf

    def differs_from(self, other: "PhaseOffset") -> bool:
        """Angles π apart are the same axis."""
        gap = abs(math.remainder(self.angle - other.angle, math.pi))
        return gap > _WANDER + BEYOND_CHANCE * math.hypot(self.error, other.error)


@dataclass(frozen=True, eq=False)
class _Vector:
    """An estimated vector of two components, and their covariance matrix."""

    components: np.ndarray
    covariance: np.ndarray

    def phase(self, turns: int) -> PhaseOffset:
        """Its direction divided by `turns`, if it is long enough to have one."""
        x, y = self.components
        along, across = np.array([x, y]), np.array([-y, x])
        squared_length = x * x + y * y
        if squared_length <= BEYOND_CHANCE * math.sqrt(along @ self.covariance @ along):
            return PhaseOffset()
        error = math.sqrt(across @ self.covariance @ across) / squared_length
        return PhaseOffset(math.atan2(y, x) / turns, error / turns)


def find_phase(run: list[DetectorMoments]) -> PhaseOffset:
    """The offset that all records share. Refuses records that no one offset explains."""
    lit = [moments for moments in run if moments.gain]
    ellipses = [_ellipse(moments) for moments in lit]
    for moments, ellipse in zip(lit, ellipses, strict=True):
        own = ellipse.phase(2)
        if own.error < math.inf and abs(own.angle) > _LARGEST_OFFSET + 3 * own.error:
            raise DataError(
                f"{moments.name}: the output is squeezed {abs(math.degrees(own.angle)):.0f}° away "
                "from q. The records at 0 and π/2 may be swapped, or the phase locked wrongly."
            )
    reflectivities = [moments.gain**2 / (1 + moments.gain**2) for moments in lit]
    by_variance = _common_phase(lit, ellipses, reflectivities, turns=2)

    paired = [moments for moments in lit if not moments.is_optical]
    covariances = [_covariance(moments) for moments in paired]
    amplitudes = [-moments.gain / (1 + moments.gain**2) for moments in paired]
    by_covariance = _common_phase(paired, covariances, amplitudes, turns=1)
    if by_covariance.differs_from(by_variance):
        raise DataError(
            f"{paired[-1].name}: the detectors' covariance does not follow sin φ, as the output's "
            "antisqueezing does. The ancilla's detector may be locked on q, or away from p."
        )
    best = min(by_variance, by_covariance, key=lambda phase: phase.error)
    offset = math.remainder(best.angle, math.pi)
    if abs(offset) > _LARGEST_OFFSET + best.error:
        raise DataError(f"{lit[-1].name}: the homodyne angles are not those set. {_CAUSES}")
    return PhaseOffset(offset, best.error)


def _ellipse(moments: DetectorMoments) -> _Vector:
    """d (cos 2θ, sin 2θ), from the output's variances."""
    angles, variances = moments.angles, moments.variances(OUTPUT)
    design = np.column_stack([-np.cos(2 * angles), np.sin(2 * angles), np.ones(len(angles))])
    solution, covariance = weighted_fit(design, variances, variances * moments.precision)
    return _Vector(solution[:2], covariance[:2, :2])


def _covariance(moments: DetectorMoments) -> _Vector:
    """c (cos θ, sin θ), from the detectors' covariances. Refuses those that are no sinusoid."""
    used = moments.has_ancilla
    angles, seen = moments.angles[used], moments.covariances[used, OUTPUT, ANCILLA]
    products = moments.variances(OUTPUT)[used] * moments.variances(ANCILLA)[used]
    errors = np.sqrt((products + seen**2) / moments.shots[used])
    design = np.column_stack([np.sin(angles), np.cos(angles)])
    solution, covariance = weighted_fit(design, seen, errors)
    allowed = BEYOND_CHANCE * errors + math.sin(_WANDER) * np.linalg.norm(solution)
    if np.any(np.abs(seen - design @ solution) > allowed):
        raise DataError(
            f"{moments.name}: the detectors' covariance does not follow sin φ. {_CAUSES}"
        )
    return _Vector(solution, covariance)


def _common_phase(
    run: list[DetectorMoments], vectors: list[_Vector], lengths: list[float], turns: int
) -> PhaseOffset:
    """The direction of all vectors together. `lengths` are those expected, up to one factor."""
    total, covariance = np.zeros(2), np.zeros((2, 2))
    for vector, length in zip(vectors, lengths, strict=True):
        weight = length / vector.covariance[1, 1]
        total += weight * vector.components
        covariance += weight**2 * vector.covariance
    common = _Vector(total, covariance).phase(turns)
    for moments, vector in zip(run, vectors, strict=True):
        if vector.phase(turns).differs_from(common):
            raise DataError(f"{moments.name} are not in phase with the rest of the run. {_CAUSES}")
    return common
