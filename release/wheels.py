"""Build the sdist, and from it a wheel for each platform: `python -m release.wheels FOLDER [TAG...]`."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from . import platforms

ROOT = Path(__file__).resolve().parents[1]

#: Variables with which a developer's settings would reach the libraries.
_CLEARED = (
    "GOFLAGS",
    "GOAMD64",
    "GOARM64",
    "GOEXPERIMENT",
    "CGO_CFLAGS",
    "CGO_CPPFLAGS",
    "CGO_LDFLAGS",
)


def _build(kind: str, source: Path, folder: Path, variables: dict[str, str]) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in _CLEARED}
    environment |= {"GOTOOLCHAIN": platforms.GO_TOOLCHAIN, **variables}
    command = [sys.executable, "-m", "uv", "build", "--quiet", "--no-create-gitignore"]
    command += ["--no-build-isolation", "--python", sys.executable]  # which has the pinned tools
    command += [kind, "--out-dir", str(folder), str(source)]
    subprocess.run(command, env=environment, check=True)


def main(folder: Path, tags: Iterable[str]) -> None:
    for earlier in folder.glob("fastntk-*"):
        earlier.unlink()
    _build("--sdist", ROOT, folder, {})
    [sdist] = folder.glob("fastntk-*.tar.gz")
    for tag in tags:
        print(f"Building for {tag}", flush=True)
        _build("--wheel", sdist, folder, {platforms.VARIABLE: tag})


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or platforms.PLATFORMS)
