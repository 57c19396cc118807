import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from thewalrus.reference import hafnian

from sf_cvkernel import limits
from sf_cvkernel.errors import LimitError
from sf_cvkernel.states.sums import loop_hafnians


@given(st.integers(0, 2**32), st.lists(st.integers(1, 2), min_size=1, max_size=4), st.booleans())
def test_the_recurrence_gives_the_loop_hafnian(seed, order, is_sparse):
    rng, size = np.random.default_rng(seed), len(order)
    form = rng.normal(size=(size + 1, size + 1)) + 1j * rng.normal(size=(size + 1, size + 1))
    form *= rng.random(form.shape) > 0.6 * is_sparse
    form += form.T
    repeated = np.repeat(np.arange(size), order)
    expanded = form[np.ix_(repeated, repeated)]
    np.fill_diagonal(expanded, form[size, repeated])
    expected = hafnian(expanded, loop=True) / math.sqrt(math.prod(map(math.factorial, order)))
    assert loop_hafnians(form[..., None], [tuple(order)])[0, 0] == pytest.approx(expected)


def test_an_order_of_a_thousand_gives_poissons_law():
    form = np.array([[0, 0, 20], [0, 0, 20], [20, 20, 0]])[..., None]
    found = loop_hafnians(form, [(500, 500)])[0, 0].real
    assert math.log(found) == pytest.approx(500 * math.log(400) - math.lgamma(501), abs=1e-10)


def test_recording_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "FORMULA_PRODUCTS", 10_000)
    with pytest.raises(LimitError, match=r"would take over 1e\+04 products"):
        loop_hafnians(np.ones((9, 9, 1)), [(20,) * 8])
