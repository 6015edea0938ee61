"""Private names that released pickles use, and that have since moved or gone.

They also name `_native.call.Out`, which that module imports.
"""

import sys
from types import ModuleType

from ._kernels.operator import KernelOperator
from ._kernels.precomputed import Precomputed
from .finite._serial import SampledLayers


class _Dropped:
    """Stands for a part of an object that builds its parts again from its definition."""

    def __new__(cls, *_: object) -> "_Dropped":
        return super().__new__(cls)


_MOVED: dict[str, dict[str, type]] = {
    "fastntk._kernels.known": {"Precomputed": Precomputed},
    "fastntk._products": {},
    "fastntk._products.operator": {"KernelOperator": KernelOperator},
    "fastntk._products.local": {"LocalProduct": _Dropped},
    "fastntk._native.matrix": {"Matrix": _Dropped},
    "fastntk.networks._sampled_layers": {
        "SampledLayers": SampledLayers,
        **dict.fromkeys(
            ["_Windows", "_Convolution", "_Pool", "_Activate", "_Chain", "_flatten"], _Dropped
        ),
    },
}


def register() -> None:
    """Let pickle find them."""
    for name, classes in _MOVED.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(classes)
