"""Compiled loops over pairs of states, and the vector type that they are written in."""
