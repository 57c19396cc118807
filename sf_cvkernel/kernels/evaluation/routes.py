"""The tree of evaluators for each kind of kernel. Each line is a step; the last is a leaf.

==================  ===========================  ==========================================
Feature map         Pair circuit                 Any readout
==================  ===========================  ==========================================
Product             Product, over columns        Product, over columns
                    LookedUp, if rows repeat     LookedUp, if rows repeat
Normalised          Normalised                   Normalised
                    Measurement, of both orders  Measurement, with the detector's draws
Overlaps            Overlaps or PairByPair       Overlaps or PairByPair, of the experiment
==================  ===========================  ==========================================

So a pair circuit is the readout "counts" with infinite shots, and takes the same route.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...backends.photons.imperfect import only_routes_photons, with_clicks
from ...backends.selection import PHOTONS
from ...circuit.expressions import Uses
from ...circuit.network import Network
from ...circuit.structure import Halves, cut, without_closing_constants
from ...circuit.template import CLICK, Template
from ...readouts import Counts, Experiment, Readout
from ...readouts.experiment import refuse_distinguishable_photons
from ..matrix import spans
from .combinations import Constant, Product, Stack, WeightedSum, product_of
from .evaluator import Evaluator, Tables
from .measurement import Measurement
from .overlaps import Group, Overlaps, unconnected
from .pair_by_pair import Observations
from .probabilities import PatternProbabilities
from .simulator import TIGHTEST_TOL, Simulator
from .steps import Fallback, LookedUp, Normalised, by_column

_NORMALISED_AT_ONCE = 32
"""Gaussian factors that share one normalisation: too few for their purities to underflow."""

_PAIR_BY_PAIR = "a pair circuit of {}, simulated for each pair in "


def feature_map(simulator: Simulator, tables: Tables, normalize: bool) -> Evaluator:
    """tr ρ(x)ρ(x′). All the columns are simulated as one batch, and compared in one pass."""
    refuse_distinguishable_photons(simulator.template)
    network = without_closing_constants(simulator.template.network)
    at_once = tables.left.width
    if normalize:
        at_once = _normalised_at_once(simulator, network)
    simulator = simulator.shared(math.ceil(simulator.runs_per_row(tables.left) / at_once))
    simulator.note_route("a feature map of {}, simulated once for each row")

    def columns(part: Tables) -> Evaluator:
        check_rows(simulator, part)
        return overlaps(simulator, network, network, part, normalize)

    return product_of(by_column(simulator.template, tables, columns, at_once))


def measured(
    simulator: Simulator, tables: Tables, normalize: bool, readout: Readout, shots: float, seed: int
) -> Evaluator:
    """A readout's estimate. Each column is an experiment of its own, with its own shots."""
    columns = simulator.runs_per_row(tables.left)
    salts = np.random.SeedSequence(seed).generate_state(columns, np.uint64)
    experiment = readout.experiment(simulator.template)

    def column(part: Tables) -> Evaluator:
        salt = salts[part.left.first_column or 0]
        evaluator: Evaluator = column_readout(
            simulator, part, experiment, readout, shots, salt, columns
        )
        if normalize:
            evaluator = Normalised(evaluator)
        if simulator.may_look_up:
            evaluator = LookedUp.if_it_pays(evaluator, part)
        return evaluator

    return product_of(by_column(simulator.template, tables, column))


def column_readout(
    simulator: Simulator,
    tables: Tables,
    experiment: Experiment,
    readout: Readout,
    shots: float,
    salt: np.uint64,
    columns: int,
) -> Measurement:
    """The readout of one of the `columns`, on top of whatever gives its experiment's truth."""
    if shots < math.inf and simulator.accuracy.cutoff is None:
        # Truncation varies with the batch, and must be far too small to matter to a count.
        simulator = simulator.shared(min(1e4, simulator.accuracy.tol / TIGHTEST_TOL))
    simulator = simulator.shared(columns)
    if not simulator.template.is_pair:
        check_rows(simulator, tables)
    statistics = experiment.statistics or readout
    orders_agree = experiment.is_faithful and simulator.template.is_overlap

    # Finite homodyne shots need the output state. Their limit needs only a probability.
    if experiment.observed and (shots < math.inf or not experiment.terms):
        truth, is_symmetric = _observed(simulator, tables, experiment, statistics, orders_agree)
    else:
        truth, is_symmetric = _summed(simulator, tables, experiment, orders_agree)
        if experiment.observed:  # Its terms give the expectation itself, as they do for counts.
            statistics = Counts()
    measurement = Measurement(truth, not is_symmetric, statistics, shots, salt)
    if simulator.notes is not None:
        is_plain = experiment.observed is not None or measurement.is_unbiased
        simulator.notes.has_exact_gradients &= bool(experiment.terms) and is_plain
    return measurement


def _observed(
    simulator: Simulator,
    tables: Tables,
    experiment: Experiment,
    readout: Readout,
    orders_agree: bool,
) -> tuple[Evaluator, bool]:
    """The truth from each pair's output state, and whether the two orders are the same."""
    assert experiment.observed is not None
    is_symmetric = orders_agree or experiment.observed.is_symmetric
    truth: Evaluator = Observations(
        simulator.running(experiment.observed), tables, is_symmetric, readout
    )
    if readout.observes_beside_terms:
        ((_, template),) = experiment.terms
        if template.is_pair:  # Its orders must be those of the observations.
            mean = _pair_by_pair(simulator.running(template), tables, is_symmetric)
        else:
            mean, _ = _probability(simulator, tables, orders_agree)
        truth = Stack([mean, truth])
    simulator.note_route("a pair circuit whose output state is simulated for each pair")
    return truth, is_symmetric


def _summed(
    simulator: Simulator, tables: Tables, experiment: Experiment, orders_agree: bool
) -> tuple[Evaluator, bool]:
    """The truth as the sum of the experiment's terms, and whether the two orders are the same."""
    weights, templates = zip(*experiment.terms, strict=True)
    if len(templates) == 1:
        truth, is_symmetric = _probability(simulator.running(*templates), tables, orders_agree)
        if weights != (1,):
            truth = WeightedSum([truth], weights)
        return truth, is_symmetric
    share = simulator.shared(len(templates))
    is_symmetric = orders_agree or all(template.is_symmetric for template in templates)
    parts = [_pair_by_pair(share.running(t), tables, is_symmetric) for t in templates]
    return WeightedSum(parts, weights), is_symmetric


def _probability(
    simulator: Simulator, tables: Tables, orders_agree: bool
) -> tuple[Evaluator, bool]:
    """The cheapest way to a template's value in one order, and whether the other is the same."""
    template = simulator.template
    if not template.is_pair:
        simulator.note_route("a feature map of {}, simulated once for each row")
        network = without_closing_constants(template.network)
        return overlaps(simulator, network, network, tables), True

    halves = template.halves or _halves_with_clicks(simulator)
    if halves is None:
        is_symmetric = orders_agree or template.is_symmetric
        return _pair_by_pair(simulator, tables, is_symmetric), is_symmetric

    check_rows(simulator, tables)
    simulator.note_route("a pair circuit of {}, cut into a state and an effect for each row")
    # Loss η runs backwards as an amplifier times the weight 1/η, which magnifies errors too.
    weight = template.constants()[halves.weight]
    truth = overlaps(simulator.shared(weight), halves.state, halves.effect, tables)
    if halves.weight == 1:
        return truth, halves.state == halves.effect

    truth = Product([truth, Constant(template, halves.weight)])
    if template.network.is_gaussian and _keeps_all_digits(simulator):
        return truth, False
    # The amplifier's states can be far larger than the circuit's.
    direct = PatternProbabilities(simulator, tables, False, _state_takes_xj(template, halves))
    if 0 < direct.seconds < truth.seconds or not truth.seconds:
        simulator.note_route(_PAIR_BY_PAIR + "both orders")
        return direct, False
    return Fallback(truth, direct), False


def _halves_with_clicks(simulator: Simulator) -> Halves | None:
    """Where gates only route photons, the exact method has an effect for clicks too."""
    template = simulator.template
    if simulator.backend not in (None, PHOTONS) or not only_routes_photons(template.network):
        return None
    counted = replace(template, pattern=tuple(map(abs, template.pattern))).halves
    if counted is None or counted.weight != 1:
        return None
    wanted = zip(template.network.outputs, template.pattern, strict=True)
    effect = with_clicks(counted.effect, {wire for wire, photons in wanted if photons == CLICK})
    if _state_takes_xj(template, counted):  # The left row is xi, as it is pair by pair.
        return Halves(effect, counted.state, 1.0)
    return Halves(counted.state, effect, 1.0)


def _state_takes_xj(template: Template, halves: Halves) -> bool:
    """Which order the halves give. Each order has its own draws, so the routes must agree."""
    early, _ = cut(template.network.marginal(template.network.outputs).gates, Uses.ROW)
    return early == halves.state.gates


def _pair_by_pair(simulator: Simulator, tables: Tables, is_symmetric: bool) -> Evaluator:
    simulator.note_route(_PAIR_BY_PAIR + ("one order" if is_symmetric else "both orders"))
    return PatternProbabilities(simulator, tables, is_symmetric)


def overlaps(
    simulator: Simulator, state: Network, effect: Network, tables: Tables, normalize: bool = False
) -> Evaluator:
    """tr(state · effect), as a product over groups of modes. Gaussian groups share one pass."""
    gaussian: list[Group] = []
    passes: list[list[Group]] = []
    for group in unconnected(state, effect):
        if group.state.is_gaussian and group.effect.is_gaussian:
            gaussian.append(group)
        else:
            passes.append([group])
    at_once = max(len(gaussian), 1)
    if normalize:
        columns = simulator.runs_per_row(tables.left)
        at_once = max(_normalised_at_once(simulator, state) // columns, 1)
    passes = [gaussian[span] for span in spans(len(gaussian), at_once)] + passes

    parts = [Overlaps.of(simulator.shared(len(passes)), groups, tables) for groups in passes]
    if normalize:
        parts = [Normalised(part) for part in parts]
    return product_of(parts)


def check_rows(simulator: Simulator, tables: Tables) -> None:
    """Refuse data for which a gate is unphysical, before anything is simulated."""
    lowered = simulator.template.lowered
    lowered.check(simulator.batch(tables.left))
    if not tables.is_symmetric:
        lowered.check(simulator.batch(tables.right))


def _normalised_at_once(simulator: Simulator, network: Network) -> int:
    if network.is_gaussian and _keeps_all_digits(simulator):
        return _NORMALISED_AT_ONCE
    return 1


def _keeps_all_digits(simulator: Simulator) -> bool:
    """Whether Gaussian states are held as such, so that even small overlaps are right."""
    return simulator.backend is None or not simulator.backend.truncates
