"""PyTorch itself, which loads on first use."""

from types import ModuleType


def load() -> ModuleType:
    """Return the module `torch`."""
    try:
        import torch
    except ImportError as error:
        raise ImportError("fastntk.torch needs PyTorch: pip install torch") from error
    return torch
