"""The Gaussian simulator: means and covariances."""
