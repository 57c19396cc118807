from .variants.projected import ProjectedKernel

__all__ = ["ProjectedKernel"]
