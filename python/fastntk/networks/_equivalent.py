"""Convert between a kernel and the network that has it as its NTK."""

import copy
import math
from typing import NamedTuple, cast

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from .._kernels import structure
from .._kernels.ntk import NeuralTangentKernel
from .._util import checks
from .._util.typing import Data, Floats
from ._kernel import NetworkKernel
from ._network import Network

_RELU_WEIGHT_STD = math.sqrt(2)  # keeps each layer's variance


def tangent_kernel(model: object) -> Kernel:
    """Return a Network's NTK, or a copy of a kernel that serves as one."""
    if isinstance(model, Network):
        return model.ntk()
    if not isinstance(model, Kernel):
        raise TypeError(f"model must be a Network or a scikit-learn kernel, not {model!r}.")
    return clone(model)


def rows_for(model: Network | Kernel, X: Data, name: str = "X") -> Floats:
    """Return checked, dense rows, from images if the model takes those."""
    return checks.array(structure.flattened(tangent_kernel(model), X, name), name)


def network_inputs(kernel: NeuralTangentKernel | None, X: Floats) -> Floats:
    """Return dense rows as the inputs of a kernel's equivalent network."""
    if kernel is None:
        return X
    geometry = kernel._geometry(X.shape[1])
    shifted = X if geometry.origin is None else X - geometry.origin
    scaled = shifted if geometry.scales is None else shifted * geometry.scales
    return np.column_stack([scaled, np.full(len(X), float(kernel.input_bias))])


class EquivalentNetwork(NamedTuple):
    """A network whose output, times `output_scale`, has the model's NTK.

    If the model is a NeuralTangentKernel, `kernel` holds it. The network then takes
    `network_inputs`, its first layer is not scaled by the fan-in, and its biases start at zero.
    """

    network: Network
    output_scale: float = 1.0
    kernel: NeuralTangentKernel | None = None

    def initial_covariance(self, X: Floats, Y: Floats | None) -> Floats:
        """Return the outputs' covariance at initialisation, or without Y its diagonal."""
        nngp, size = self.network.nngp(), self.output_scale**2
        X = network_inputs(self.kernel, X)
        if self.kernel is not None:
            nngp.set_params(bias_std=0.0)
            size *= X.shape[1] / _RELU_WEIGHT_STD**2
        return size * (nngp.diag(X) if Y is None else nngp(X, network_inputs(self.kernel, Y)))


def equivalent_network(model: object, features: int) -> EquivalentNetwork | None:
    """Return the network that has a model's NTK on `features` inputs, or None if none is known."""
    if isinstance(model, Network):
        return EquivalentNetwork(model)
    if isinstance(model, NetworkKernel) and model.kind == "ntk" and structure.is_native(model):
        network = cast(Network, copy.deepcopy(model.network))
        network._set_scales(model.weight_std, model.bias_std, network.n_features)
        return EquivalentNetwork(network)
    if not (isinstance(model, NeuralTangentKernel) and structure.is_native(model)):
        return None
    output_scale = model._output_scale(features)  # checks the parameters
    bias_std = model.bias if math.isfinite(model.bias) else 0.0  # its output is 0 in any case
    network = Network.dense(model.depth, "relu", _RELU_WEIGHT_STD, bias_std)
    return EquivalentNetwork(network, output_scale, clone(model))
