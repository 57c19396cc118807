"""How large a job may be. Past these limits it is refused before the work starts."""

from .errors import LimitError
from .machine import free_memory

CIRCUIT_BYTES = 1_000_000
"""Blackbird text, included files counted in."""

NESTING = 16
"""Depth of includes within includes, and of loops within loops."""

OPERATIONS = 50_000
"""Operations once loops and includes are unrolled, and gates once those are decomposed."""

EXPRESSION_STEPS = 1_000_000
"""Arithmetic steps and array entries once loops and includes are unrolled."""

MODES = 4096

CONNECTED_MODES = 256
"""Output and heralded modes that gates join into one group."""

PHOTONS = 1000
"""Photons in one ``Fock`` preparation or ``select`` value."""

FOCK_LEVELS = 4096
"""Levels of one mode, the working space of a gate included."""

FOCK_BASIS = 4_000_000
"""Number states that one simulated state may occupy."""

FOCK_ENTRIES = 2**26
"""Entries of one row's ket or density matrix (1 GiB)."""

MPS_BOND = 128
"""Schmidt vectors at one cut of a matrix-product state."""

CLICKS = 12
"""Clicking detectors in a readout pattern, or among the heralds of an exact state."""

BRANCHES = 2048
"""Coherent branches of one exact state: eleven cats, or three GKP states with ε = 0.1."""

KET_AMPLITUDES = 256
"""Number states in the product of an exact state's kets."""

PHASE_NOISE_NODES = 4096
"""Choices of an angle for every `PhaseNoise` in a group of Gaussian modes."""

FORMULA_PRODUCTS = 2_500_000
"""Products in the formula of one exact overlap. Recording takes a few microseconds for each."""

OVERLAP_TERMS = 200_000_000
"""Terms in one exact overlap, after those too small to matter are dropped."""

COUNT_TABLE = 2**26
"""The product of (count + 1) over joined Gaussian modes, for one shot or one probability."""

PATTERNS = 100_000
"""Patterns of counts or clicks that are listed: for features, readouts and imperfect photons."""

FILE_BYTES = 4_000_000_000
"""A table, a saved model or a measured kernel."""

ARCHIVE_HEADER_BYTES = 16_000_000
"""The JSON part of a saved model or a measured kernel."""

TABLE_COLUMNS = 1_000_000

EXACT_ROWS = 15_000
"""Distinct training rows (a 1.8 GB matrix) past which the estimators turn to Nyström's method."""

REPAIRED_ROWS = 6000
"""The same, for a kernel whose matrix may need an eigendecomposition to repair it."""

SHOTS = 10**15
"""Shots for one circuit setting. Double precision counts no further in whole numbers."""

LATTICE_POINTS = 2048
"""Points of a measured kernel's lattice."""

JOBS = 200_000
"""Pairs in one table of jobs. Each job is a file."""

POWER = 100
"""The n in tr ρⁿρ′ⁿ."""

TOMOGRAPHY_LEVELS = 200
"""Number states of a density matrix from homodyne samples."""

WIGNER_PHOTONS = 300
"""Photons in one mode of a non-Gaussian state whose Wigner function is wanted."""

WITNESS_NODES = 2**23
"""Quadrature nodes for one pair's witness, with a probe in the number basis."""

_ALWAYS_FITS = 2**25


def require_memory(size: float, purpose: str, advice: str) -> None:
    """Refuse to go on unless `size` more bytes are free."""
    if size <= _ALWAYS_FITS:
        return
    free = free_memory()
    if size > free:
        raise LimitError(
            f"{purpose} needs {size / 1e9:.3g} GB of memory, but {free / 1e9:.3g} GB is free. "
            f"{advice}"
        )
