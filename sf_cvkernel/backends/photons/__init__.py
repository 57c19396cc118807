"""The exact simulator of non-Gaussian states, which needs no cutoff."""
