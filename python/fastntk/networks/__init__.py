"""Describe a network once, and get its kernels. Start from the builders of `Network`."""

from .._util.pickling import by_public_path as _by_public_path
from ._activations import Activation
from ._attention import Attention
from ._graph import Input, Layer, Sum
from ._graph_network import GraphKernel, GraphNetwork, NodeKernel
from ._kernel import NetworkKernel
from ._layers import Conv, Dense, Dropout, Flatten, LayerNorm, Residual
from ._pools import AvgPool, GlobalAvgPool, GlobalSumPool, SumPool
from ._recurrent import RecurrentKernel, RecurrentNetwork

__all__ = [
    "Activation",
    "Attention",
    "AvgPool",
    "Conv",
    "Dense",
    "Dropout",
    "Flatten",
    "GlobalAvgPool",
    "GlobalSumPool",
    "GraphKernel",
    "GraphNetwork",
    "Input",
    "Layer",
    "LayerNorm",
    "NetworkKernel",
    "NodeKernel",
    "RecurrentKernel",
    "RecurrentNetwork",
    "Residual",
    "Sum",
    "SumPool",
]

_by_public_path(__name__, __all__)
