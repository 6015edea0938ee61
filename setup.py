"""Place the Go core in the package, and the Go modules in the sdist."""

import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist
from setuptools.errors import ExecError

sys.path.insert(0, str(Path(__file__).resolve().parent))

from release import library, platforms


class BuildWithGo(build_py):
    def run(self) -> None:
        super().run()
        base = library.ROOT / "python" if self.editable_mode else Path(self.build_lib).resolve()
        library.build(base / "fastntk" / "_native")


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    """The library is loaded by ctypes, so one wheel serves every Python 3."""

    def get_tag(self) -> tuple[str, str, str]:
        requested = library.requested_platform()
        return "py3", "none", requested.tag if requested else super().get_tag()[2]


class VendoredSdist(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        library.vendor_modules(Path(base_dir))


try:
    needs_zig = library.platform_for_zig() is not None
except ExecError as error:
    sys.exit(str(error))

setup(
    distclass=PlatformDistribution,
    cmdclass={"build_py": BuildWithGo, "bdist_wheel": AnyPythonWheel, "sdist": VendoredSdist},
    setup_requires=[platforms.ZIG_REQUIREMENT] if needs_zig else [],
)
