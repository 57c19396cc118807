import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.svm import SVC

from sf_cvkernel import CVKernel, CVKernelClassifier, CVKernelRegressor, load_model, save_model
from sf_cvkernel.errors import CircuitError, DataError, SettingsError
from sf_cvkernel.kernels import ProjectedKernel
from sf_cvkernel.learn import ColumnScaler, train_kernel
from sf_cvkernel.learn.training.objectives import OBJECTIVES


def quadrants(rng, rows, columns):
    """Two columns decide the class. The rest are noise, in units of their own."""
    X = rng.uniform(-1, 1, (rows, columns))
    return X * 10.0 ** (np.arange(columns) % 5) + 3, X[:, 0] * X[:, 1] > 0


def test_the_likelihood_reaches_the_optimum_of_scikit_learns_gaussian_process(rng):
    X = rng.uniform(-2, 2, (60, 2))
    y = np.sin(2 * X[:, 0]) + np.cos(X[:, 1]) + 0.2 * rng.normal(size=60)
    training = train_kernel(
        CVKernel("coherent", trainable=["column_scales"]), X, y, scale=False, objective="likelihood"
    )
    process = GaussianProcessRegressor(1.0 * RBF([1, 1]) + WhiteKernel(), normalize_y=True).fit(
        X, y
    )
    amplitude, *lengths, noise = np.exp(process.kernel_.theta)
    assert training.converged
    assert 60 * training.history[-1].score == pytest.approx(process.log_marginal_likelihood(), 1e-4)
    np.testing.assert_allclose(training.kernel.column_scales, 0.5**0.5 / np.array(lengths), 0.01)
    assert training.noise == pytest.approx(noise / amplitude, rel=0.05)


@pytest.mark.parametrize("objective", [None, *OBJECTIVES])
def test_training_improves_held_out_accuracy_among_irrelevant_columns(objective, rng):
    X, y = quadrants(rng, 650, 8)
    kernel = CVKernel()
    trained = train_kernel(kernel, X[:150], y[:150], objective=objective).kernel
    before, after, by_svc = (
        model.fit(X[:150], y[:150]).score(X[150:], y[150:])
        for model in (CVKernelClassifier(kernel), CVKernelClassifier(trained), SVC(kernel=trained))
    )
    assert before < 0.85 < 0.9 < min(after, by_svc)
    assert kernel == CVKernel()


def test_alignment_does_not_collapse_the_kernel_to_a_constant(rng):
    X = rng.uniform(size=(300, 3))
    y = X[:, 0] + X[:, 1] > 1
    trained = train_kernel(CVKernel(), X[:80], y[:80], objective="alignment", max_iter=99).kernel
    assert trained(X).min() < 0.7
    assert SVC(kernel=trained).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.9


def test_an_estimator_keeps_the_scaling_that_the_kernel_was_trained_with(rng):
    X, _ = quadrants(rng, 60, 3)
    trained = train_kernel(
        "coherent", pd.DataFrame(X), X[:, 0], scale="robust", objective="likelihood", max_iter=2
    ).kernel
    model = CVKernelRegressor(pickle.loads(pickle.dumps(trained))).fit(X[:20], X[:20, 0])
    angles = ColumnScaler("robust").fit_transform(X)
    np.testing.assert_allclose(model.kernel_(model.scaler_.transform(X)), trained(X))
    np.testing.assert_allclose(trained.kernel(angles, angles[:3]), trained(X, X[:3]))
    with pytest.raises(DataError, match="trained on 3 column"):
        trained(X[:, :1])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("names", [[*"abc"], range(3)])
def test_a_kernel_trained_on_a_frame_refuses_its_columns_reordered(scale, names, rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(30, 3)), columns=names)
    y = frame.iloc[:, 0] > 0
    trained = train_kernel("coherent", frame, y, scale=scale, max_iter=1).kernel
    save_model(CVKernelClassifier(trained).fit(frame.to_numpy(), y), tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    uses = [
        pickle.loads(pickle.dumps(trained)),
        lambda X: trained(frame, X),
        lambda X: SVC(kernel=trained).fit(X, y),
        lambda X: CVKernelRegressor(2 * trained).fit(X, y),
        lambda X: train_kernel(trained, X, y, max_iter=1),
        lambda X: clone(loaded).fit(X, y),
    ]
    for use in uses:
        use(frame)
        with pytest.raises(DataError, match="same order"):
            use(frame.iloc[:, ::-1])


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("target", ["text", "amount", "outputs"])
def test_the_relevant_column_gets_the_largest_scale(objective, target, rng):
    X = rng.uniform(0, 3, (60, 4))
    y = {
        "text": pd.Series(np.array(["low", "mid", "high"])[X[:, 2].astype(int)]),
        "amount": 1e9 * np.sin(X[:, 2]),
        "outputs": np.column_stack([np.sin(X[:, 2]), X[:, 2]]),
    }[target]
    scales = train_kernel("coherent", X, y, objective=objective).parameters["column_scales"]
    assert scales[2] > 2 * np.delete(scales, 2).max()


@pytest.mark.parametrize("column_scales", [False, True])
def test_training_escapes_a_matrix_that_starts_as_the_identity(column_scales, rng):
    X = rng.uniform(size=(40, 1)) + 0.5 * rng.uniform(size=(40, 60))
    kernel = CVKernel(params={"r": 2.0})
    history = train_kernel(
        kernel, X, X.mean(axis=1), column_scales=column_scales, max_iter=1
    ).history
    assert history[-1].score > history[0].score + 0.5


def test_bounds_hold_scores_rise_and_progress_sees_every_step(rng):
    X, y = quadrants(rng, 50, 2)
    kernel, seen = CVKernel(params={"r": 0.15}, trainable={"r": (0.1, 0.2)}), []
    training = train_kernel(kernel, X, y, objective="alignment", progress=seen.append)
    assert training.parameters == {"r": 0.2}
    assert [step.score for step in seen] == sorted(step.score for step in training.history)


@pytest.mark.parametrize("last", [0, 2])
def test_progress_can_stop_the_search_and_keep_what_was_found(last, rng):
    def stop(step):
        if step.iteration == last:
            raise StopIteration

    training = train_kernel(
        CVKernel(), *quadrants(rng, 50, 4), objective="alignment", mixing=True, progress=stop
    )
    assert (len(training.history), training.converged) == (last + 1, False)
    np.testing.assert_array_equal(training.kernel.theta, training.history[-1].theta)


def test_the_search_steps_back_from_values_that_the_data_make_unphysical(rng):
    lossy = "name lossy\nversion 1.0\nCoherent(1) | 0\nLossChannel({a}*{x}) | 0"
    X = rng.uniform(0, 10, (30, 1))
    kernel = CVKernel(lossy, {"a": 0.01}, trainable=["a"])
    training = train_kernel(kernel, X, np.sin(X[:, 0]), scale=False, objective="alignment")
    assert 0.01 < training.parameters["a"] <= 1 / X.max()


def test_variants_fock_circuits_and_sampled_kernels_train_and_keep_their_settings(rng):
    X, y = quadrants(rng, 30, 2)
    sampled = CVKernel(readout="counts", shots=50)
    for kernel in (ProjectedKernel(CVKernel()), CVKernel("kerr"), sampled):
        training = train_kernel(kernel, X, y, objective="alignment", max_iter=3)
        assert training.history[-1].score > training.history[0].score
    assert (training.kernel.kernel.shots, training.kernel.kernel.tol) == (50, sampled.tol)


def test_memory_does_not_grow_with_the_number_of_parameters(rng, monkeypatch):
    monkeypatch.setattr("sf_cvkernel.parallel.thread_count", lambda: 1)
    peaks = []
    for columns in (2, 2, 20):
        X, y = quadrants(rng, 300, columns)
        tracemalloc.start()
        train_kernel(CVKernel(params={"r": 0.3}), X, y, objective="alignment", max_iter=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 3 * 8 * 300**2


def test_default_training_finds_two_hidden_directions_and_a_saved_model_keeps_them(rng, tmp_path):
    X = rng.normal(size=(1200, 6))
    y = (X @ rng.normal(size=(6, 2))).prod(axis=1) > 0
    training = train_kernel("squeezing_phase", X[:200], y[:200], max_iter=15)
    save_model(CVKernelClassifier(training.kernel).fit(X[:200], y[:200]), tmp_path / "model.npz")
    untrained = CVKernelClassifier("squeezing_phase").fit(X[:200], y[:200])
    strengths = np.linalg.svd(training.mixing * training.parameters["column_scales"])[1]
    assert strengths[2] < 0.2 * strengths[1]
    assert untrained.score(X[200:], y[200:]) < 0.85
    assert load_model(tmp_path / "model.npz").score(X[200:], y[200:]) > 0.9


def test_default_training_refuses_a_mixing_that_would_overfit(rng):
    X = rng.normal(size=(1100, 10))
    y = (X**2).sum(axis=1) > 9.34  # Every direction counts alike.
    default, forced = (
        CVKernelClassifier(train_kernel("coherent", X[:100], y[:100], **settings).kernel)
        .fit(X[:100], y[:100])
        .score(X[100:], y[100:])
        for settings in ({}, {"objective": "likelihood", "mixing": True})
    )
    untrained = CVKernelClassifier("coherent").fit(X[:100], y[:100]).score(X[100:], y[100:])
    assert default >= untrained
    assert default > forced + 0.05


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0.5, 0.5, 1.5], ["a", "b", "c"]])
def test_with_too_few_rows_to_judge_by_the_kernel_stays_as_it_was(y, rng):
    X = rng.normal(size=(len(y), 2))
    training = train_kernel("coherent", X, y, max_iter=2)
    assert training.stage == "start"
    assert (training.kernel(X) == CVKernel("coherent")(ColumnScaler().fit_transform(X))).all()


def test_a_users_objective_gets_its_own_y_and_reaches_its_maximum(rng):
    X = rng.uniform(-1, 1, (30, 1))

    def closeness(gram, y):
        errors = gram - np.exp(-(0.4**2) * (y[:, None] - y) ** 2)
        return -np.sum(errors**2), -2 * errors

    settings = {"scale": False, "column_scales": False, "max_rows": 20}
    training = train_kernel("coherent", X, X[:, 0], objective=closeness, **settings)
    assert abs(training.parameters["scale"]) == pytest.approx(0.4, abs=1e-3)
    assert (training.converged, training.noise) == (True, None)


def test_large_data_are_sampled_the_same_way_for_a_seed(rng):
    X, y = quadrants(rng, 100_000, 2)
    first, second, other = (
        train_kernel(CVKernel(), X, y, max_rows=40, max_iter=1, random_state=seed).history[0].score
        for seed in (0, 0, 1)
    )
    assert first == second != other


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"objective": "alignmnt"}, SettingsError, "Did you mean 'alignment'"),
        ({"objective": lambda gram, y: 1.0}, SettingsError, "a score and its slope"),
        ({"objective": lambda gram, y: (1.0, y)}, SettingsError, "slope of the shape"),
        ({"objective": lambda gram, y: (np.nan, gram)}, SettingsError, "not finite"),
        ({"mixing": True, "scale": False}, SettingsError, "mixing needs scale"),
        ({"scale": None}, SettingsError, "scale must be"),
        ({"X": pd.DataFrame({"kind": pd.Categorical([1, 2, 3] * 10)})}, DataError, "ColumnEncoder"),
        ({"progress": True}, SettingsError, "progress must be"),
        ({"task": "ranking"}, SettingsError, "no task"),
        ({"max_iter": 0}, SettingsError, "max_iter"),
        ({"max_rows": 1}, SettingsError, "max_rows"),
        ({"kernel": 2 * CVKernel()}, SettingsError, "needs a CVKernel"),
        ({"kernel": CVKernel(trainable=[])}, SettingsError, "no parameter to train"),
        ({"kernel": CVKernel("single_photon", {"eta": 2})}, CircuitError, "transmissivity"),
        ({"y": np.ones(30)}, DataError, "nothing to learn"),
        ({"y": np.ones(29)}, DataError, "each of 30 rows"),
        ({"y": np.arange(30)}, DataError, "classes or amounts"),
        ({"y": [np.nan] + [0.5] * 29}, DataError, "NaN in row 0"),
        ({"y": ["a", "b", None] * 10}, DataError, "missing .* row 2"),
    ],
)
def test_bad_input_is_named(change, error, message, rng):
    X, y = quadrants(rng, 30, 2)
    with pytest.raises(error, match=message):
        train_kernel(**{"kernel": CVKernel(), "X": X, "y": y} | change)
