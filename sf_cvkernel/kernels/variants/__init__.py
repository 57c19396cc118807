"""Kernels that compare a feature map's states in some other way than by their overlap."""
