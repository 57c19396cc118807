"""From a Gram matrix and targets to the coefficients of f(x) = Σ cᵢ K(x, xᵢ) + b."""
