"""EmpiricalKernel, in an environment with PyTorch: `make test-torch`."""

import pickle

import fastntk.torch
import numpy as np
import pages
import public
import pytest
import torch
from fastntk import Network, NTKClassifier, NTKRegressor, gram
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork
from fastntk.torch import EmpiricalKernel
from fastntk.torch._empirical import _Gradients
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import GaussianProcessRegressor

X = np.random.default_rng(0).normal(size=(23, 4))


class Twin(torch.nn.Module):
    """A FiniteNetwork of dense erf layers, with the same weights."""

    def __init__(self, net, weight_std, bias_std):
        super().__init__()
        self.arrays = torch.nn.ParameterList(torch.tensor(array) for array in net.parameters)
        self.weight_std = weight_std
        self.bias_std = bias_std

    def forward(self, h):
        for k in range(0, len(self.arrays), 2):
            h = torch.erf(h) if k else h
            scale = self.weight_std / h.shape[1] ** 0.5
            h = scale * h @ self.arrays[k] + self.bias_std * self.arrays[k + 1]
        return h


def convolutional():
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(
        nn.Conv2d(1, 3, 2),
        nn.BatchNorm2d(3),
        nn.Tanh(),
        nn.Dropout(),
        nn.Flatten(),
        nn.Linear(12, 2),
    )


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("max_memory", ["1GB", 40_000])
def test_it_is_the_ntk_of_a_finite_network_with_the_same_weights(outputs, max_memory):
    net = FiniteNetwork(Network.dense(2, "erf", 1.3, 0.2), 4, 8, n_outputs=outputs)
    kernel = EmpiricalKernel(Twin(net, 1.3, 0.2), max_memory=max_memory)
    assert_allclose(kernel(X), net.ntk(X), atol=1e-12)
    assert_allclose(kernel(X[:5], X), net.ntk(X[:5], X), atol=1e-12)
    assert_allclose(kernel.diag(X), net.ntk(X).diagonal())


def test_blocks_keep_the_budget(monkeypatch):
    sizes, of = [], _Gradients.of

    def measured(self, rows):
        parts = of(self, rows)
        sizes.append(sum(part.numel() * 8 for part in parts))
        return parts

    monkeypatch.setattr(_Gradients, "of", measured)
    EmpiricalKernel(torch.nn.Linear(4, 10), max_memory=50_000)(X)
    assert 50_000 / 8 < max(sizes) <= 50_000 / 4
    with pytest.raises(MemoryError, match="one row"):
        EmpiricalKernel(torch.nn.Linear(4, 10), max_memory=1000)(X)


def test_images_in_an_ordinary_module_which_stays_as_it_was(rng, tmp_path):
    module, images = convolutional(), rng.normal(size=(30, 1, 3, 3))
    kernel, y = EmpiricalKernel(module, (1, 3, 3)), images[:, 0, 0, 0]
    matrix = kernel(torch.tensor(images))
    assert module.training
    assert module[0].weight.dtype == torch.float32
    assert_array_equal(pickle.loads(pickle.dumps(kernel))(images.reshape(30, 9)), matrix)
    for _ in range(2):
        assert_allclose(gram(kernel, images, out=tmp_path / "K.npy"), matrix)
    assert_allclose(
        NTKClassifier(kernel=kernel).fit(images, y > 0).predict_proba(images),
        NTKClassifier(kernel="precomputed").fit(matrix, y > 0).predict_proba(matrix),
    )
    assert_allclose(GradientDescent(kernel, images, y).predict(images), y, atol=1e-6)
    assert (
        GaussianProcessRegressor(1.0 * kernel)
        .fit(images.reshape(30, 9), y)
        .score(images.reshape(30, 9), y)
        > 0.99
    )

    model = NTKRegressor(kernel=kernel).fit(images[:20], y[:20])
    before = model.predict(images, return_std=True)
    module[0].weight.requires_grad = False
    assert np.all(kernel.diag(images) < matrix.diagonal())
    assert_array_equal(model.predict(images, return_std=True), before)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (EmpiricalKernel(torch.nn.Linear(3, 1)), r"inputs of shape \(1, 4\)"),
        (EmpiricalKernel(torch.nn.LSTM(4, 1)), "one tensor"),
        (EmpiricalKernel(torch.nn.ReLU()), "no parameter"),
        (EmpiricalKernel(torch.nn.Linear(4, 1), (3, 3)), "input_shape is"),
        (EmpiricalKernel(np.sin), "torch.nn.Module"),
    ],
)
def test_bad_modules(kernel, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kernel(X)


@pytest.mark.parametrize("member", public.members(fastntk.torch))
def test_the_examples_in_the_docstrings(member):
    assert public.failed_examples(member) == ""


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.LSTM(1, 3, batch_first=True)

    def forward(self, x):
        return self.cell(x[..., None])[0][:, -1, 0]


def test_a_module_that_vmap_cannot_take():
    module = Recurrent().double()
    gradients = [
        torch.cat([g.ravel() for g in torch.autograd.grad(module(x[None]), module.parameters())])
        for x in torch.tensor(X[:5])
    ]
    jacobian = torch.stack(gradients).numpy()
    assert_allclose(EmpiricalKernel(module, input_shape=4)(X[:5]), jacobian @ jacobian.T)


def test_the_code_in_the_docs():
    blocks = pages.blocks(pages.ROOT / "docs/networks.md", "python")
    (code,) = (block for block in blocks if "import torch" in block)
    exec(code, names := {})
    assert names["K"].shape == (10, 10)


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_the_callers_mode_makes_no_difference(mode):
    images = np.random.default_rng(0).normal(size=(5, 9))
    want = EmpiricalKernel(convolutional(), (1, 3, 3))(images)
    with mode():
        linear = EmpiricalKernel(torch.nn.Linear(4, 1))
        assert_allclose(linear(X), X @ X.T + 1)
        assert_allclose(linear.diag(X), (X**2).sum(axis=1) + 1)
        assert_allclose(EmpiricalKernel(convolutional(), (1, 3, 3))(images), want)
    assert_allclose(linear(X), X @ X.T + 1)


RESUMED = """
import sys
import numpy as np, torch
from fastntk import gram
from fastntk.torch import EmpiricalKernel

torch.manual_seed(0)
nn = torch.nn
last = nn.utils.parametrizations.weight_norm(nn.Linear(3, 1))
module = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.LeakyReLU(0.1), last)
module.register_buffer("edges", torch.eye(3).to_sparse())
kernel = EmpiricalKernel(module)
{change}
try:
    print(gram(2 * kernel, np.eye(2), out="K.npy").sum())
except ValueError as error:
    print(error)
"""


def test_gram_knows_the_module_in_another_process(run_python):
    first = run_python(RESUMED.format(change=""))
    assert float(first) > 0
    assert run_python(RESUMED.format(change="module.eval(); kernel.max_memory = '9MB'")) == first


@pytest.mark.parametrize(
    "change",
    [
        lambda module: module[0].weight.data.mul_(1 + 1e-6),
        lambda module: module[0].bias.requires_grad_(False),
        lambda module: module[1].running_var.add_(1e-6),
        lambda module: setattr(module[1], "eps", 1.1e-5),
    ],
)
def test_gram_refuses_the_file_of_another_module(tmp_path, change):
    module, images = convolutional(), np.eye(9)
    gram(EmpiricalKernel(convolutional(), (1, 3, 3)), images, out=tmp_path / "K.npy")
    gram(EmpiricalKernel(module, (1, 3, 3)), images, out=tmp_path / "K.npy")
    change(module)
    with pytest.raises(ValueError, match=r"another kernel\. It"):
        gram(EmpiricalKernel(module, (1, 3, 3)), images, out=tmp_path / "K.npy")
