"""Describe a network once, and get its kernels. See docs/networks.md, images.md and graphs.md."""

from .._util.pickling import by_public_path as _by_public_path
from ._activations import Activation
from ._graph import Input, Layer, Sum
from ._graph_network import GraphKernel, GraphNetwork, NodeKernel
from ._kernel import NetworkKernel
from ._layers import AvgPool, Conv, Dense, Flatten, GlobalAvgPool, Residual
from ._recurrent import RecurrentKernel, RecurrentNetwork

__all__ = [
    "Activation",
    "AvgPool",
    "Conv",
    "Dense",
    "Flatten",
    "GlobalAvgPool",
    "GraphKernel",
    "GraphNetwork",
    "Input",
    "Layer",
    "NetworkKernel",
    "NodeKernel",
    "RecurrentKernel",
    "RecurrentNetwork",
    "Residual",
    "Sum",
]

_by_public_path(__name__, __all__)
