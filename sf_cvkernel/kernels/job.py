from .evaluation.simulator import Simulator as Job

__all__ = ["Job"]
