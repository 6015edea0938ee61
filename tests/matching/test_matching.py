import numpy as np
import pytest
from fastntk import NeuralTangentKernel, NTKRegressor
from fastntk.matching import match_laplace, match_posterior
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.preprocessing import normalize

X, X_new = (normalize(m) for m in np.random.default_rng(0).normal(size=(2, 40, 3)))
y = 5 + 3 * np.sin(3 * X[:, 0]) + X[:, 1]


@pytest.mark.parametrize(
    ("depth", "end", "bias", "scale"),
    [(3, 5, 2.1221221, 2.0357482969), (5, 1, 0.3533534, 1.1624660560), (6, 0.5, 0, 1.0524863948)],
)
def test_the_studys_scans(depth, end, bias, scale):
    match = match_laplace(
        depth, sampler="study", biases=np.linspace(0, end, 1000), random_state=513248907
    )
    assert match.bias == pytest.approx(bias, abs=1e-7)
    assert match.length_scale == pytest.approx(scale, rel=1e-9)


def test_isotropic_pairs_prefer_another_bias():
    match = match_laplace(3, n_pairs=20_000)
    assert (match.bias, match.length_scale) == pytest.approx((0.896, 1.542), rel=0.02)
    assert match.variance <= match.variances.min()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_users_rows_against_the_definition(form):
    match = match_laplace(4, form(7 * np.r_[X, np.zeros((1, 3))]))
    pairs = np.triu_indices(len(X), 1)
    scales = -np.linalg.norm(X[:, None] - X, axis=2)[pairs] / np.log(match.ntk(X)[pairs])
    assert (match.length_scale, match.variance) == pytest.approx((scales.mean(), scales.var()))
    assert match.laplace == Matern(match.length_scale, nu=0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": np.ones((5, 2))}, "different directions"),
        ({"X": np.zeros((5, 2))}, "different directions"),
        ({"sampler": "grid"}, "sampler"),
        ({"biases": [-1]}, "biases"),
        ({"biases": [0], "dim": 2}, "positive on every pair"),
    ],
)
def test_bad_pointwise_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        match_laplace(1, **arguments)


def process(kernel, target=y):
    return GaussianProcessRegressor(kernel, alpha=1e-6, optimizer=None, normalize_y=True).fit(
        X, target
    )


@pytest.mark.parametrize("nu", [0.5, 1.5, 0.8, np.inf])
def test_posterior_match_beats_a_scan_of_refits(nu):
    def with_part(part):
        return ConstantKernel(0.3) + ConstantKernel(2) * part + WhiteKernel(0.01)

    model = process(with_part(NeuralTangentKernel(2)))
    match, want = match_posterior(model, X_new, nu=nu), model.predict(X_new)
    mean = process(match.kernel).predict(X_new)
    assert repr(match.kernel) == repr(with_part(Matern(match.length_scale, nu=nu)))
    assert_allclose(match.matern_mean, mean)
    assert match.correlation == pytest.approx(np.corrcoef(mean, want)[0, 1])
    assert match.rmse == pytest.approx(np.sqrt(np.mean((mean - want) ** 2)))
    for scale in np.geomspace(1e-2, 1e3, 70):
        other = process(with_part(Matern(scale, nu=nu))).predict(X_new)
        assert match.rmse <= np.sqrt(np.mean((other - want) ** 2)) + 1e-9


def test_our_regressor_matches_like_scikit_learns():
    rows, targets = np.r_[X, X[:5]], np.c_[y, -(y**2)][np.r_[:40, :5]]
    ours = NTKRegressor(noise=0.05).fit(rows, targets)
    theirs = GaussianProcessRegressor(ours.kernel_, optimizer=None, normalize_y=True).fit(
        rows, targets
    )
    first, second = (match_posterior(model, X_new) for model in (ours, theirs))
    assert first.rmse == pytest.approx(second.rmse)


def test_bad_posterior_input():
    with pytest.raises(NotFittedError):
        match_posterior(NTKRegressor(), X)
    with pytest.raises(TypeError, match="NTKRegressor"):
        match_posterior(RBF(), X)
    with pytest.raises(ValueError, match="one NTK"):
        match_posterior(process(RBF()), X)
    with pytest.raises(ValueError, match="low < high"):
        match_posterior(process(NeuralTangentKernel()), X, bounds=(2, 1))


def test_a_large_smoothness_approaches_the_gaussian():
    model = NTKRegressor(noise=0.1).fit(X, y)
    gaussian = match_posterior(model, X_new, nu=np.inf)
    assert match_posterior(model, X_new, nu=200).rmse == pytest.approx(gaussian.rmse, rel=0.02)


def test_feature_scales_carry_over():
    scales = np.array([1, 3, 0.1])
    given = match_posterior(NTKRegressor(feature_scales=scales).fit(X, y), X_new)
    assert given.rmse == pytest.approx(
        match_posterior(NTKRegressor().fit(X * scales, y), X_new * scales).rmse, rel=1e-4
    )
