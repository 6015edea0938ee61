"""Encode a network's steps for the core, and cache the compiled kernels."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from .._kernels.base import Description
from .._native import tables
from .._native.call import LONG, Arguments, Handle, call
from ._activations import BY_SERIES, Activation
from ._graph import Step

_KINDS = ("input", "dense", "sum")  # in the order of network.NodeKind


def _nodes(steps: Sequence[Step], width: int, widths: Sequence[int]) -> Arguments:
    """Describe the steps as `nodes` in ntkcore/binding/networks.go reads them, and then the width."""
    activations: list[Activation] = []
    words: list[int] = []
    for step in steps:
        if step.activation and step.activation not in activations[-1:]:
            activations.append(step.activation)
        links = step.columns or step.parents
        activation = len(activations) - 1 if step.activation else -1
        words += [_KINDS.index(step.kind), activation, len(links), *links]
    scales = [scale for step in steps for scale in (step.weight_std, step.bias_std)]
    return (
        len(activations),
        *(argument for activation in activations for argument in activation._arguments()),
        tables.names(repr(step.name) for step in steps),
        np.array(words, np.int64),
        np.array([-1.0 if scale is None else scale for scale in scales]),
        np.array(widths or [0] * len(steps), np.int64),
        width,
    )


def check(steps: Sequence[Step], width: int, widths: Sequence[int]) -> None:
    """Raise unless the core takes these steps; for one, a sum needs independent Gaussian parents."""
    call("check_network", *_nodes(steps, width, widths), work=0)


class Compiled:
    """The compiled kernels of some steps. Compiling is slow, so the last few are cached."""

    def __init__(self, steps: Sequence[Step], width: int, widths: Sequence[int]) -> None:
        nodes = _nodes(steps, width, widths)
        self._kernel = lru_cache(4)(partial(Handle, "new_network_kernel", *nodes, work=0))
        functions = [step.activation.function for step in steps if step.activation]
        links = sum(len(step.parents) for step in steps)
        self._entry_work = 300 * links + 1e4 * sum(map(functions.count, BY_SERIES))
        self._setup_work = 1e5 * links if all(isinstance(f, str) for f in functions) else LONG
        self._depths = len(functions)

    def describe(
        self, kind: str, weight_std: float, bias_std: float, free: Sequence[str]
    ) -> Description:
        """Describe the "ntk" or the "nngp", with derivatives with respect to the `free` scales."""
        wanted = ("bias_std" in free, "weight_std" in free)
        kernel = self._kernel(weight_std, bias_std, kind == "ntk", *wanted, False)
        return Description(("network", kernel), self._entry_work, self._setup_work, len(free))

    def at_every_depth(self, kind: str, weight_std: float, bias_std: float) -> Description:
        """As `describe`, with an output for each activation."""
        kernel = self._kernel(weight_std, bias_std, kind == "ntk", False, False, True)
        further = max(self._depths - 1, 0)
        return Description(("network", kernel), self._entry_work, self._setup_work, further)
