"""Kernels as functions of tensors, against PyTorch's own numerical gradients."""

import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel
from fastntk.networks import Attention, Dense, GlobalAvgPool
from fastntk.torch import EmpiricalKernel, differentiable
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

torch = pytest.importorskip("torch")


def module():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 2))


CASES = {
    "ntk": lambda: (NeuralTangentKernel(input_bias=1), (3,)),
    "sum": lambda: (2 * Network.dense(2, "erf").ntk() + RBF() + WhiteKernel(), (3,)),
    "images": lambda: (Network.wide_residual((3, 3, 1), 1, 1.2, 0.1).ntk(), (3, 3)),
    "attention": lambda: (
        Network.serial((4, 2), [Dense(), Attention(), GlobalAvgPool()], ragged=True).ntk(),
        (3, 2),
    ),
    "recurrent": lambda: (Network.recurrent().ntk(), (4, 2)),
    "empirical": lambda: (EmpiricalKernel(module(), max_memory=7000), (3,)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_gradients_of_both_sides(name):
    kernel, shape = CASES[name]()
    source = np.random.default_rng(0)
    X, Y = (torch.tensor(source.normal(size=(n, *shape)), requires_grad=True) for n in (3, 2))
    function = differentiable(kernel)
    np.testing.assert_array_equal(
        function(X, Y).detach(), kernel(X.detach().numpy(), Y.detach().numpy())
    )
    assert torch.autograd.gradcheck(function, (X, Y))
    assert torch.autograd.gradcheck(function, (X,))


def test_a_loss_falls_in_float32():
    function, target = differentiable(Network.dense(1, "erf").ntk()), torch.eye(4) + 0.5
    X = torch.tensor(np.random.default_rng(0).normal(size=(4, 6)), dtype=torch.float32)
    optimizer, losses = torch.optim.Adam([X.requires_grad_()], 0.1), []
    for _ in range(100):
        optimizer.zero_grad()
        loss = (function(X) - target).square().sum()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert loss.dtype == X.grad.dtype == torch.float32
    assert losses[-1] < losses[0] / 20


def test_only_a_kernel_will_do():
    with pytest.raises(TypeError, match="scikit-learn kernel"):
        differentiable(Network.dense())


def test_lists_of_unequal_sequences():
    function = differentiable(2 * CASES["attention"]()[0] + WhiteKernel())
    source = np.random.default_rng(0)
    items = [torch.tensor(source.normal(size=(n, 2)), requires_grad=True) for n in (2, 4, 3)]
    assert torch.autograd.gradcheck(lambda *own: function(own), items)
    assert torch.autograd.gradcheck(lambda a, b, c: function([a], [b, c]), items)


def test_the_functional_gradient_equals_backward():
    function = differentiable(Network.dense(2, "erf").ntk())
    X = torch.tensor([[1.0, 2.0], [0.5, -1.0]], requires_grad=True)
    function(X).logdet().backward()
    torch.testing.assert_close(torch.func.grad(lambda x: function(x).logdet())(X), X.grad)


def test_further_derivatives_raise():
    function, X = differentiable(Network.dense(2, "erf").ntk()), torch.eye(2)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        torch.autograd.functional.hessian(lambda x: function(x).sum() + x.square().sum(), X)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        torch.autograd.functional.jvp(function, X, X)
