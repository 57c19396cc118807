"""What detectors would see of each row's state, as features for any model."""

from .transformer import CVFeatures

__all__ = ["CVFeatures"]
