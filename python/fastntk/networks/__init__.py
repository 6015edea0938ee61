"""Describe a network once, and get its kernels. See docs/networks.md and docs/images.md."""

from ._activations import Activation
from ._graph import Input, Layer, Sum
from ._kernel import NetworkKernel
from ._layers import AvgPool, Conv, Dense, Flatten, GlobalAvgPool, Residual

__all__ = [
    "Activation",
    "AvgPool",
    "Conv",
    "Dense",
    "Flatten",
    "GlobalAvgPool",
    "Input",
    "Layer",
    "NetworkKernel",
    "Residual",
    "Sum",
]

# Pickles then name the public path, and survive a move of the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
