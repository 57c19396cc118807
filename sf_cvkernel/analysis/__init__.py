"""Whether a kernel is nonclassical, and whether it is any good."""

from .assessment import Assessment, assess
from .diagnostics import Concentration, Spectrum, alignment, concentration, spectrum
from .geometry import CentreOfMass, centre_of_mass, generalisation_term, squared_distances
from .nonclassicality.detection import witness
from .nonclassicality.loss import loss_threshold
from .nonclassicality.probe import NoWitness, Split, split
from .nonclassicality.result import Witness
from .nonclassicality.sensing import Sensitivity, sensitivity
from .rbf import GeometricDifference, geometric_difference
from .shots import shots_to_resolve
from .wigner import WignerFunction, wigner_function

__all__ = [
    "Assessment",
    "CentreOfMass",
    "Concentration",
    "GeometricDifference",
    "NoWitness",
    "Sensitivity",
    "Spectrum",
    "Split",
    "WignerFunction",
    "Witness",
    "alignment",
    "assess",
    "centre_of_mass",
    "concentration",
    "generalisation_term",
    "geometric_difference",
    "loss_threshold",
    "sensitivity",
    "shots_to_resolve",
    "spectrum",
    "split",
    "squared_distances",
    "wigner_function",
    "witness",
]
