"""Ghobadi's witness, and what follows from it: the loss that it survives, and the sensitivity.

`probe` cuts a circuit where the data enter. `comparison` sets its kernel beside the classical
bound of `bounds`. `detection` adds the margins that rounding and shot noise call for.
"""
