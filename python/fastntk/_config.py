"""What is installed, and how it will run."""

import platform
from importlib.metadata import version

from ._native import call, routines, threads

__version__ = version("fastntk")


def show_config() -> None:
    """Print the version, the back end, the threads and the main dependencies.

    Examples
    --------
    >>> from fastntk import show_config
    >>> show_config()
    fastntk ...
    back end: ...
    """
    print(f"fastntk {__version__}")
    print(f"back end: {call.backend()} (available: {', '.join(call.backends())})")
    print(f"threads: {threads.count()}")
    print(f"linear algebra: {routines.description()}")
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")))
