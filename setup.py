"""Build the Go core as a shared library and place it in the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.errors import ExecError

ROOT = Path(__file__).resolve().parent
SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")


GO_ARCHITECTURES = {"arm64": "arm64", "x86_64": "amd64"}


def go_environment() -> dict[str, str]:
    """Return the variables for `go build`. On macOS, ARCHFLAGS may ask for another processor."""
    environment = {**os.environ, "CGO_ENABLED": "1"}
    wanted = set(re.findall(r"-arch\s+(\S+)", os.environ.get("ARCHFLAGS", "")))
    if sys.platform != "darwin" or not wanted:
        return environment
    if len(wanted) > 1 or not wanted <= GO_ARCHITECTURES.keys():
        raise ExecError(
            "Go builds for one processor: set ARCHFLAGS to -arch arm64 or -arch x86_64."
        )
    return {**environment, "GOARCH": GO_ARCHITECTURES[wanted.pop()]}


class BuildWithGo(build_py):
    def run(self) -> None:
        go = shutil.which("go")
        if go is None:
            raise ExecError(
                "Building fastntk needs Go 1.26 or later, and `go` is not on the PATH. Get it from "
                "https://go.dev/dl/, or with `brew install go` or `conda install -c conda-forge go`."
            )
        super().run()
        base = ROOT / "python" if self.editable_mode else Path(self.build_lib).resolve()
        target = base / "fastntk" / "_native" / f"libfastntk{SUFFIX}"
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        command = [go, "build", *flags, "-o", str(target), "./cabi"]
        if subprocess.run(command, cwd=ROOT, env=go_environment(), check=False).returncode:
            raise ExecError(
                "`go build` failed; see above. It needs Go 1.26 or later and a C compiler."
            )
        target.with_suffix(".h").unlink()


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    """The library is loaded by ctypes, so one wheel serves every Python 3."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    distclass=PlatformDistribution,
    cmdclass={"build_py": BuildWithGo, "bdist_wheel": AnyPythonWheel},
)
