"""Build the Go core as a shared library, with the system's C compiler or with Zig's."""

import importlib.util
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from setuptools.errors import ExecError

from . import platforms
from .platforms import Platform

ROOT = Path(__file__).resolve().parents[1]

#: Go links two of macOS's libraries, though the core uses nothing from them. These stubs list no symbols.
_MACOS_STUBS = ROOT / "release" / "macos"

_GET_GO = (
    "Building fastntk needs Go 1.26 or later. Get it from https://go.dev/dl/, "
    "or with `brew install go` or `conda install -c conda-forge go`."
)


def go() -> str:
    if found := shutil.which("go"):
        return found
    raise ExecError(f"`go` is not on the PATH. {_GET_GO}")


def requested_platform() -> Platform | None:
    """Return the platform that the environment asks for, if any."""
    tag = os.environ.get(platforms.VARIABLE)
    if not tag:
        return None
    if tag not in platforms.PLATFORMS:
        known = ", ".join(platforms.PLATFORMS)
        raise ExecError(f"{platforms.VARIABLE}={tag} is unknown; choose from: {known}.")
    return platforms.PLATFORMS[tag]


def _has_c_compiler() -> bool:
    """Try the compiler that Go would call, since it may lack its headers or be macOS's placeholder."""
    asked = subprocess.run([go(), "env", "CC"], stdout=subprocess.PIPE, text=True, cwd=ROOT)
    if asked.returncode:
        raise ExecError(f"`go env` failed; see above. {_GET_GO}")
    command = [*shlex.split(asked.stdout, posix=os.name == "posix"), "-E", "-x", "c", "-"]
    try:
        done = subprocess.run(command, input=b"#include <stdlib.h>\n", capture_output=True)
    except OSError:
        return False
    return done.returncode == 0


def platform_for_zig() -> Platform | None:
    """Return what Zig is to build for, or None to take the system's C compiler."""
    if requested := requested_platform():
        return requested
    return None if _has_c_compiler() else platforms.this_platform()


def _zig() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise ExecError(
            f"This build needs Zig's C compiler: pip install {platforms.ZIG_REQUIREMENT}"
        )
    return Path(package.origin).with_name("zig")


def _variables_for_zig(target: Platform) -> dict[str, str]:
    return {
        "GOOS": target.system,
        "GOARCH": target.architecture,
        "CC": f'"{_zig()}" cc -target {target.zig_target}',
    }


def _linker_flags_for_zig(target: Platform) -> list[str]:
    if target.system != "darwin":
        return ["-extldflags -s"]  # Zig's debug information would hold the builder's paths
    # The library's own name would otherwise be a temporary path.
    name = platforms.library_name(target.system)
    flags = f"'-L{_MACOS_STUBS}' '-F{_MACOS_STUBS}' -Wl,-install_name,@rpath/{name}"
    return [f'-extldflags "{flags}"']


def build(folder: Path) -> None:
    """Write the library into a folder."""
    environment = os.environ | {"CGO_ENABLED": "1"}
    linker_flags = ["-s", "-w", "-buildid="]
    system = platforms.this_system()
    if target := platform_for_zig():
        environment |= _variables_for_zig(target)
        linker_flags += _linker_flags_for_zig(target)
        system = target.system
    elif own := platforms.this_platform():
        environment["GOARCH"] = own.architecture  # on a Mac, either Go or Python may be emulated
    library = folder / platforms.library_name(system)
    command = [go(), "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath"]
    command += [f"-ldflags={' '.join(linker_flags)}", "-o", str(library), "./cabi"]
    if subprocess.run(command, cwd=ROOT, env=environment).returncode:
        raise ExecError("`go build` failed; see above. It needs Go 1.26 or later.")
    library.with_suffix(".h").unlink()


def vendor_modules(folder: Path) -> None:
    """Copy the Go modules that the core imports into a source tree, which then builds offline."""
    command = [go(), "mod", "vendor", "-o", str(folder.resolve() / "vendor")]
    if subprocess.run(command, cwd=ROOT).returncode:
        raise ExecError("`go mod vendor` failed; see above.")
