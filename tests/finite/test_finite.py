import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel
from fastntk.finite import FiniteNetwork, convergence
from network_cases import NETWORKS
from numpy.testing import assert_allclose

X = np.random.default_rng(3).normal(size=(5, 4))
PLAIN = [
    NeuralTangentKernel(1, feature_scales=[1, 2, 0.5, 3]),
    NeuralTangentKernel(2, 0.7, input_bias=1.5),
    NeuralTangentKernel(1, 0.5, normalize=False),
]
DESCRIPTIONS = [*NETWORKS, *PLAIN, Network.dense(1, np.arctan, 1.0, 0.2)]


@pytest.mark.parametrize("description", DESCRIPTIONS, ids=range(len(DESCRIPTIONS)))
def test_the_ntk_and_gradient_match_a_numerical_jacobian(description):
    net, columns = FiniteNetwork(description, 4, 6), []
    for array in net.parameters:
        for index in np.ndindex(array.shape):
            value, outputs = array[index], []
            for step in (1e-6, -1e-6, 0):
                array[index] = value + step
                outputs.append(net(X))
            columns.append((outputs[0] - outputs[1]) / 2e-6)
    jacobian = np.transpose(columns)
    assert_allclose(net.ntk(X), jacobian @ jacobian.T, atol=1e-7)
    assert_allclose(net.ntk(X[:2], X), jacobian[:2] @ jacobian.T, atol=1e-7)
    assert_allclose(
        np.concatenate([g.ravel() for g in net.gradient(X, X[:, 0])]), X[:, 0] @ jacobian, atol=1e-7
    )


@pytest.mark.parametrize("description", [d for d in DESCRIPTIONS if d is not NETWORKS[9]], ids=repr)
def test_every_kernel_is_the_limit_at_the_rate_of_one_half(description):
    result = convergence(description, X, (8, 64, 512), n_draws=25)
    assert result.rate == pytest.approx(0.5, abs=0.13)
    assert result.errors[-1] < 0.2


@pytest.mark.parametrize("net", [NETWORKS[3], NETWORKS[-1]], ids=repr)
def test_outputs_have_the_nngp_covariance(net):
    outputs = np.array(
        [FiniteNetwork(net, 4, 40, np.random.default_rng(s))(X) for s in range(2500)]
    )
    want = net.nngp()(X)
    assert_allclose(outputs.T @ outputs / len(outputs), want, atol=0.08 * want.max())


def test_bad_input():
    with pytest.raises(ValueError, match="takes 4"):
        FiniteNetwork(NETWORKS[0], 4, 5)(X[:, :3])
    with pytest.raises(ValueError, match="infinite bias"):
        FiniteNetwork(NeuralTangentKernel(bias=np.inf), 4, 5)
    with pytest.raises(MemoryError, match="Lower its width"):
        FiniteNetwork(NETWORKS[0], 4, 10**7)
