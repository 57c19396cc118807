"""Squeezing in decibels and as the parameter r."""

import math
from typing import TypeVar

import numpy as np

Level = TypeVar("Level", float, np.ndarray)

_R_PER_DB = math.log(10) / 20


def db_to_r(decibels: Level) -> Level:
    """The squeezing parameter r = dB · ln 10 / 20.

    >>> round(db_to_r(8), 3)
    0.921
    """
    return decibels * _R_PER_DB


def r_to_db(r: Level) -> Level:
    """The squeezing level in decibels, 20 r / ln 10."""
    return r / _R_PER_DB
