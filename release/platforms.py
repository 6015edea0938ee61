"""The platforms that have wheels, and the toolchains that build them."""

import platform
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

_REQUIREMENTS = (
    Path(__file__).with_name("requirements.txt").read_text(encoding="utf-8").splitlines()
)
[ZIG_REQUIREMENT] = [line for line in _REQUIREMENTS if line.startswith("ziglang")]
#: A wheel carries this Go's runtime, so take each new patch release.
GO_TOOLCHAIN = "go1.26.8"

#: The environment variable with which `setup.py` builds for a platform other than its own.
VARIABLE = "FASTNTK_PLATFORM"

_SUFFIXES = {"darwin": ".dylib", "windows": ".dll"}
_SYSTEMS = {"win32": "windows"}
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Platform:
    """A wheel's platform tag, with Go's and Zig's names for it."""

    tag: str
    system: str
    architecture: str
    zig_target: str


#: Go 1.26 needs macOS 12.
PLATFORMS = {
    known.tag: known
    for known in (
        Platform("manylinux_2_17_x86_64", "linux", "amd64", "x86_64-linux-gnu.2.17"),
        Platform("manylinux_2_17_aarch64", "linux", "arm64", "aarch64-linux-gnu.2.17"),
        Platform("win_amd64", "windows", "amd64", "x86_64-windows-gnu"),
        Platform("macosx_12_0_arm64", "darwin", "arm64", "aarch64-macos.12.0"),
        Platform("macosx_12_0_x86_64", "darwin", "amd64", "x86_64-macos.12.0"),
    )
}


def library_name(system: str) -> str:
    return "libfastntk" + _SUFFIXES.get(system, ".so")


def this_system() -> str:
    return _SYSTEMS.get(sys.platform, sys.platform)


def _this_machine() -> str:
    """Return the interpreter's processor, which may be emulated."""
    if sys.platform == "win32":  # platform.machine gives the real one there
        return sysconfig.get_platform().removeprefix("win-")
    return platform.machine()


def this_platform() -> Platform | None:
    """Return the platform of this interpreter, or None if it has no wheel."""
    machine = _this_machine()
    here = (this_system(), _ARCHITECTURES.get(machine, machine))
    matching = (known for known in PLATFORMS.values() if (known.system, known.architecture) == here)
    return next(matching, None)
