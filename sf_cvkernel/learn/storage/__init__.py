"""Fitted models in versioned files that hold no code."""
