"""Fitting a circuit's own parameters to labelled data, by gradient ascent."""
