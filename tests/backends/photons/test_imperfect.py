"""Imperfect photons, against a sum over which of them share an internal mode."""

import math
from collections import Counter
from itertools import combinations_with_replacement, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import unitary_group

from sf_cvkernel import load_circuit
from sf_cvkernel.backends import Accuracy
from sf_cvkernel.backends.photons.imperfect import with_clicks
from sf_cvkernel.backends.selection import PHOTONS
from sf_cvkernel.circuit.structure import pattern_state
from sf_cvkernel.circuit.template import as_template
from sf_cvkernel.errors import UnsupportedError

ONE = slice(0, 1)
sources = st.tuples(st.sampled_from([0, 0.6, 1]), st.sampled_from([0, 0.1, 0.5]))


def arrivals(unitary, inputs):
    """The chance of each set of output modes, for bosons that start in these modes."""
    chances = {}
    for outputs in combinations_with_replacement(range(len(unitary)), len(inputs)):
        amplitude = sum(
            math.prod(unitary[outputs, order]) for order in permutations(inputs) if order
        )
        repeats = math.prod(map(math.factorial, Counter(outputs).values()))
        chances[outputs] = abs(amplitude) ** 2 / repeats if inputs else 1
    return chances


def distribution(unitary, photons, efficiencies):
    """Every history in turn: which photons are alike, which bring a second, and which are lost."""
    modes, result = len(unitary), Counter()
    kept, lost = np.sqrt(efficiencies)[:, None], np.sqrt(1 - efficiencies)[:, None]
    dilated = np.concatenate([kept * unitary, lost * unitary])
    for history in product((0, 1), repeat=2 * len(photons)):
        weight, alike, apart = 1.0, [], []
        for mode, (v, g2) in enumerate(photons):
            is_alike, has_second = history[2 * mode : 2 * mode + 2]
            second = (1 - g2 - math.sqrt(1 - 2 * g2)) / g2 if g2 else 0
            weight *= (1 - v**0.5, v**0.5)[is_alike] * (1 - second, second)[has_second]
            alike += [mode] * is_alike
            apart += [mode] * (1 - is_alike + has_second)
        counts = {(0,) * modes: weight}
        for group in [alike, *[[mode] for mode in apart]] if weight else []:
            before, counts = counts, Counter()
            for outputs, chance in arrivals(dilated, group).items():
                for known, earlier in before.items():
                    counts[tuple(n + outputs.count(k) for k, n in enumerate(known))] += (
                        earlier * chance
                    )
        result.update(counts)
    return result


def states_of(text, params=None):
    template = as_template(load_circuit(text), params or {})
    batch = template.batch(np.zeros((1, 1)))
    return template.network, batch, PHOTONS.simulate(template.network, batch, Accuracy()).states


@settings(max_examples=12)
@given(st.integers(0, 2**31), st.lists(sources, min_size=1, max_size=3), st.booleans())
def test_counts_and_clicks_match_a_sum_over_histories(seed, photons, is_lossy):
    rng, unitary = np.random.default_rng(seed), unitary_group.rvs(3, random_state=seed)
    efficiencies = 1 - is_lossy * rng.random(3)
    text = "".join(f"Photon({v}, {g2}) | {k}\n" for k, (v, g2) in enumerate(photons))
    text += "Interferometer({U}) | [0, 1, 2]\nRgate({x0}) | 0\n"
    text += "".join(f"LossChannel({eta}) | {k}\n" for k, eta in enumerate(efficiencies))
    network, batch, states = states_of(text, {"U": unitary})
    expected = distribution(unitary, photons, efficiencies)

    patterns = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 2, 1), (1, 1, 1), (2, 1, 1)]
    found = states.probabilities(np.array(patterns))[0]
    np.testing.assert_allclose(found, [expected[pattern] for pattern in patterns], atol=1e-12)

    # A click on the first mode, two photons in the second, and none in the third.
    effect = with_clicks(pattern_state(network.outputs, (1, 2, 0)), {network.outputs[0]})
    clicks = PHOTONS.simulate(effect, batch, Accuracy()).states
    chance = sum(p for (a, b, c), p in expected.items() if a and (b, c) == (2, 0))
    assert clicks.overlaps(states, 1e-9)(ONE, ONE).item() == pytest.approx(chance, abs=1e-12)
    assert states.overlaps(clicks, 1e-9)(ONE, ONE).item() == pytest.approx(chance, abs=1e-12)


def test_two_like_photons_meet_a_distinguishable_one():
    """The pair splits binomially, and the third photon goes either way."""
    text = "Fock(2) | 0\nPhoton(0) | 1\nBSgate(pi/4, {x0}) | [0, 1]"
    found = states_of(text)[2].probabilities(np.array([[3, 0], [2, 1]]))
    np.testing.assert_allclose(found, [[1 / 8, 3 / 8]], atol=1e-14)


def test_imperfect_photons_have_no_overlap_with_each_other():
    _, _, states = states_of("Photon(0.9) | 0\nBSgate({x0}, 0) | [0, 1]")
    for ask in (lambda: states.overlaps(states, 1e-6), states.moments):
        with pytest.raises(UnsupportedError, match="Imperfect photons"):
            ask()


def test_an_imperfect_photon_may_not_be_squeezed():
    network = as_template(load_circuit("Photon(0.9) | 0\nSgate({x0}) | 0"), {}).network
    assert not PHOTONS.can_run(network)
    with pytest.raises(UnsupportedError, match=r"1: Photon is imperfect.*2: Sgate"):
        PHOTONS.check(network)
