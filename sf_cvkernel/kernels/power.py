from .variants.power import PowerKernel

__all__ = ["PowerKernel"]
