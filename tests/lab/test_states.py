import numpy as np
import pandas as pd
import pytest

from sf_cvkernel import CVKernel, CVKernelClassifier
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.lab import fit_kernel, load_measured, read_states

ALPHAS = np.array([0.0, 0.5, 1.2])
S = (ALPHAS[:, None] - ALPHAS) ** 2
PHOTON_KERNEL = np.exp(-S) * (1 - S) ** 2


def displaced_photon(alpha, angles, rng):
    """A photon's quadrature has the density x² exp(-x²/2), which is a signed χ of three."""
    photon = np.sqrt(rng.chisquare(3, len(angles))) * rng.choice([-1, 1], len(angles))
    return photon + 2 * alpha * np.cos(angles)


@pytest.fixture
def table(tmp_path, rng):
    for k, alpha in enumerate(ALPHAS):
        angles = rng.uniform(0, 2 * np.pi, 8000)
        volts = 0.3 + 0.02 * displaced_photon(alpha, angles, rng)
        np.savez(tmp_path / f"s{k}.npz", phase=angles, quadrature=volts)
    np.save(tmp_path / "vacuum.npy", rng.normal(0.3, 0.02, 100_000))
    pd.DataFrame({"x": ALPHAS, "record": ["s0", "s1", "s2"]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    return tmp_path / "t.csv"


def test_records_in_volts_give_the_single_photon_kernel(table):
    found = read_states(table)
    assert np.all(np.abs(found.gram - PHOTON_KERNEL) < 3.5 * found.errors)
    assert found.errors.max() < 0.08
    assert found.kernel([[1.2]], [[0.5]]) == found.gram[2, 1]
    model = CVKernelClassifier(kernel=found.kernel).fit(found.X, ["a", "a", "b"])
    assert model.predict([[0.0]]).tolist() == ["a"]


def test_a_short_vacuum_record_widens_the_error_bars(table):
    long = read_states(table)
    vacuum = np.load(table.with_name("vacuum.npy"))
    short = (vacuum[:200] - vacuum[:200].mean()) / vacuum[:200].std(ddof=1) * vacuum.std(ddof=1)
    np.save(table.with_name("vacuum.npy"), short + vacuum.mean())
    # Stretching a state's quadratures by 5% lowers its purity by 10%.
    assert np.sqrt(read_states(table).errors[0, 0] ** 2 - long.errors[0, 0] ** 2) == pytest.approx(
        0.1, rel=0.25
    )


def test_records_at_one_angle_each_join_into_a_state(tmp_path, rng):
    rows = []
    for k, (alpha, angle) in enumerate((a, np.pi * j / 8) for a in ALPHAS[:2] for j in range(8)):
        np.save(tmp_path / f"r{k}.npy", displaced_photon(alpha, np.full(1000, angle), rng) / 2**0.5)
        rows.append((alpha, angle, f"r{k}"))
    frame = pd.DataFrame(rows, columns=["x", "angle", "record"])
    frame.to_csv(tmp_path / "t.csv", index=False)
    found = read_states(tmp_path / "t.csv", hbar=1)
    assert np.all(np.abs(found.gram - PHOTON_KERNEL[:2, :2]) < 3.5 * found.errors)

    with pytest.raises(DataError, match=r"Without hbar.*'vacuum'"):
        read_states(tmp_path / "t.csv")
    frame.drop(columns="angle").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match=r'r0\.npy has no column "angle"'):
        read_states(tmp_path / "t.csv", hbar=1)


def test_the_points_of_a_trace_are_never_taken_for_shots(tmp_path, rng):
    for k in range(3):
        np.save(tmp_path / f"r{k}.npy", np.convolve(rng.standard_normal(2000), [0.5] * 4))
    (tmp_path / "t.csv").write_text("x,angle,record\n0,0,r0\n0,1,r1\n0,2,r2\n")
    with pytest.raises(DataError, match=r"r0\.npy.*not separate shots"):
        read_states(tmp_path / "t.csv", hbar=2)


def test_a_vacuum_record_is_not_ignored_beside_hbar(table):
    with pytest.raises(SettingsError, match="Give only one"):
        read_states(table, vacuum=table.with_name("vacuum.npy"), hbar=2)


def test_a_fit_to_overlaps_that_share_their_states_has_honest_error_bars(tmp_path, rng):
    """Taken as independent, the 78 overlaps would give errors under half of these."""
    xs, misses = np.linspace(0, 2, 12), []
    pd.DataFrame({"x": xs, "record": [f"s{k}" for k in range(12)]}).to_csv(tmp_path / "t.csv")
    for _ in range(10):
        for k, x in enumerate(xs):
            angles = rng.uniform(0, np.pi, 2000)
            np.savez(tmp_path / f"s{k}", angle=angles, output=rng.normal(1.6 * x * np.cos(angles)))
        np.save(tmp_path / "vacuum", rng.normal(size=10_000))
        read_states(tmp_path / "t.csv").kernel.save(tmp_path / "measured.npz")
        fit = fit_kernel(load_measured(tmp_path / "measured.npz"), CVKernel("coherent"))
        assert fit.p_value > 1e-3
        misses.append((fit.values["scale"] - 0.8) / fit.errors["scale"])
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.6
