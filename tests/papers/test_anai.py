import numpy as np
import pandas as pd
import pytest
from references import measurement_induced, squeezing_phase
from sklearn.model_selection import RepeatedKFold, cross_val_score
from sklearn.svm import SVC

from sf_cvkernel.papers import anai
from sf_cvkernel.plots.anai import figures

SMALL = anai.Protocol(data_sets=2, divisions=1, shots=2000, repeats=2, study_divisions=1)


@pytest.fixture(scope="module")
def tables():
    return anai.reproduce(SMALL)


def rows(tables, name, query):
    return pd.DataFrame(tables[name]).query(query)


def test_the_theory_has_the_closed_forms_and_the_simulation_follows_it(tables):
    ideal, lossy, simulated = (
        rows(tables, "figure_2b", f"source == '{source}'")
        for source in ("theory", "theory with loss", "simulated experiment")
    )
    pair = ideal.difference.to_numpy(), ideal.gate_db.to_numpy() * np.log(10) / 20
    assert ideal.kernel.to_numpy() == pytest.approx(squeezing_phase(*pair))
    assert lossy.kernel.to_numpy() == pytest.approx(measurement_induced(*pair))
    assert 1e-3 < np.abs(simulated.kernel.to_numpy() - lossy.kernel.to_numpy()).max() < 0.03


def test_the_output_squeezing_saturates_near_5_db(tables):
    far = rows(tables, "figure_2a", "difference > 3.14").set_index("source")
    expected = np.array([[-2.34, 4], [-3.80, 8], [-4.55, 12], [-4.89, 16]])
    levels = far[["squeezing_db", "antisqueezing_db"]]
    assert levels.loc["theory with loss"].to_numpy() == pytest.approx(expected, abs=0.005)
    assert levels.loc["simulated experiment"].to_numpy() == pytest.approx(expected, abs=0.4)
    assert levels.loc["theory"].squeezing_db.to_numpy() == pytest.approx(-expected[:, 1])


def test_accuracies_are_those_of_scikit_learns_own_cross_validation(tables):
    folds = RepeatedKFold(n_splits=4, n_repeats=1, random_state=0)
    scores = [cross_val_score(SVC(gamma=3), X, y, cv=folds).mean() for X, y in SMALL.data["moons"]]
    found = rows(tables, "figure_4", "data == 'moons' and source == 'RBF'")
    assert found.accuracy.item() == pytest.approx(np.mean(scores))
    assert found.deviation.item() == pytest.approx(np.std(scores))


def test_moons_need_squeezing_and_every_data_set_suffers_from_too_much(tables):
    moons = rows(tables, "figure_4", "data == 'moons' and source == 'theory'").accuracy
    assert moons.to_numpy() == pytest.approx([0.864, 0.910, 0.956, 0.981], abs=0.02)
    assert rows(tables, "high_squeezing", "gate_db == 20").accuracy.min() > 0.96
    assert rows(tables, "high_squeezing", "gate_db == 40").accuracy.max() < 0.88


def test_circles_do_badly_at_low_squeezing(tables):
    for source in ("theory", "theory with loss", "simulated experiment"):
        circles = rows(tables, "figure_4", f"data == 'circles' and source == '{source}'").accuracy
        assert circles.iloc[0] < 0.85
        assert circles.iloc[1:].min() > 0.9


def test_the_borders_separate_the_test_points(tables):
    borders = rows(tables, "figure_3", "gate_db == 8")
    points = rows(tables, "figure_3_points", "part == 'test'").merge(borders)
    assert len(points) == 3 * 75
    assert np.mean(points.label * points.decision > 0) > 0.96


def test_the_best_squeezing_is_the_top_of_its_study(tables):
    best = rows(tables, "squeezing_study", "gate_db > 0").groupby("data", sort=False).accuracy.max()
    assert tables["best_squeezing"]["accuracy"] == pytest.approx(best.to_numpy())


def test_an_error_in_the_transmissivity_lets_the_ancilla_in_at_no_difference(tables):
    found = rows(tables, "transmissivity_kernels", "difference == 0 and gate_db == 8")
    reflected = 0.77 * found.T_error.to_numpy() ** 2
    variances = 1 + reflected[:, None] * (np.array([0.1, 10]) - 1)
    assert found.kernel.to_numpy() == pytest.approx(2 / np.sqrt((variances + 1).prod(axis=1)))


def test_the_figures_show_the_tables_and_call_the_experiment_simulated(tables):
    drawn = figures(tables)
    assert len(drawn) == 7
    lines = drawn["figure_2b"].axes[0].lines
    assert (
        np.concatenate([line.get_ydata() for line in lines]).min()
        == tables["figure_2b"]["kernel"].min()
    )
    assert "simulated experiment" in [
        text.get_text() for text in drawn["figure_2b"].legends[0].texts
    ]
    assert "simulated" in drawn["figure_3"].axes[0].get_title()
