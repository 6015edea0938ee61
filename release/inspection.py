"""Check that each wheel's library is what its tag promises: `python -m release.inspection FOLDER`.

This reads headers, and so also covers the macOS libraries, which nothing on Linux can run.
"""

import hashlib
import struct
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lief

from . import platforms
from .platforms import Platform

#: What a library has, and whether that is right.
Findings = Iterator[tuple[str, bool]]

_EXPORTS = {"fastntk_bind", "fastntk_call"}
_NEWEST_GLIBC = (2, 17)
_OLDEST_MACOS = [12, 0, 0]
_LINUX_LIBRARIES = {"libc.so.6", "libpthread.so.0", "libdl.so.2", "libresolv.so.2"}
_MACOS_SYSTEM = "/usr/lib/libSystem.B.dylib"
_MACOS_STUBBED = {
    "/usr/lib/libresolv.9.dylib",
    "/System/Library/Frameworks/CoreFoundation.framework/Versions/A/CoreFoundation",
}
_CODE_DIRECTORY_MAGIC = 0xFADE0C02
#: Parts of paths that differ between builds: of Zig's headers, and of Windows's debug file.
_BUILD_PATHS = (b"site-packages", b".pdb")


def _of_elf(content: bytes, platform: Platform) -> Findings:
    library: Any = lief.ELF.parse(list(content))
    machine = library.header.machine_type.name
    yield machine, machine == {"amd64": "X86_64", "arm64": "AARCH64"}[platform.architecture]
    yield ", ".join(library.libraries), set(library.libraries) <= _LINUX_LIBRARIES
    glibc = max(
        tuple(map(int, version.name.removeprefix("GLIBC_").split(".")))
        for requirement in library.symbols_version_requirement
        for version in requirement.get_auxiliary_symbols()
    )
    yield "glibc " + ".".join(map(str, glibc)), glibc <= _NEWEST_GLIBC
    yield "exports", {function.name for function in library.exported_functions} >= _EXPORTS


def _of_pe(content: bytes, platform: Platform) -> Findings:
    library: Any = lief.PE.parse(list(content))
    yield library.header.machine.name, library.header.machine.name == platform.architecture.upper()
    others = [name for name in library.libraries if not name.startswith("api-ms-win-crt-")]
    yield ", ".join(others), others == ["KERNEL32.dll"]
    yield "exports", {function.name for function in library.exported_functions} >= _EXPORTS


def _of_macho(content: bytes, platform: Platform) -> Findings:
    files: Any = lief.MachO.parse(list(content))
    library = files.at(0)
    machine = library.header.cpu_type.name
    yield machine, machine == {"amd64": "X86_64", "arm64": "ARM64"}[platform.architecture]
    yield library.header.file_type.name, library.header.file_type.name == "DYLIB"
    oldest = list(library.build_version.minos)
    yield f"macOS {oldest[0]}.{oldest[1]}", oldest == _OLDEST_MACOS
    linked = {own.name for own in library.libraries if own.command.name == "LOAD_DYLIB"}
    yield "system libraries", linked <= {_MACOS_SYSTEM, *_MACOS_STUBBED}
    sources = {binding.library.name for binding in library.bindings}
    yield "all imports from libSystem", sources == {_MACOS_SYSTEM}
    exported = {function.name.removeprefix("_") for function in library.exported_functions}
    yield "exports", exported >= _EXPORTS
    if platform.architecture == "arm64":  # only there does macOS insist on a signature
        signature = library.code_signature
        yield "signature", signature is not None and _is_signed(content, signature.data_offset)


def _is_signed(content: bytes, start: int) -> bool:
    """Report whether the ad hoc signature at `start` has the SHA-256 of every page before it."""
    (offset,) = struct.unpack_from(">I", content, start + 16)  # of the first blob
    directory = start + offset
    magic, hashes_offset, pages, limit, hash_size, log_page_size = struct.unpack_from(
        ">I12xI8xIIB2xB", content, directory
    )
    signed, page_size = content[:limit], 2**log_page_size
    wanted = b"".join(
        hashlib.sha256(signed[first : first + page_size]).digest()
        for first in range(0, limit, page_size)
    )
    hashes = content[directory + hashes_offset :][: pages * hash_size]
    return magic == _CODE_DIRECTORY_MAGIC and limit == start and hashes == wanted


def library_of(folder: Path, platform: Platform) -> bytes:
    """Return the library in a platform's wheel."""
    [wheel] = folder.glob(f"fastntk-*-{platform.tag}.whl")
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(f"fastntk/_native/{platforms.library_name(platform.system)}")


def main(folder: Path) -> None:
    lief.logging.disable()
    inspections = {"linux": _of_elf, "windows": _of_pe, "darwin": _of_macho}
    for platform in platforms.PLATFORMS.values():
        content = library_of(folder, platform)
        findings = dict(inspections[platform.system](content, platform))
        findings["stripped"] = not any(part in content for part in _BUILD_PATHS)
        if wrong := [text for text, is_right in findings.items() if not is_right]:
            sys.exit(f"The library for {platform.tag} is wrong in: {'; '.join(wrong)}.")
        print(
            f"{platform.tag}, SHA-256 {hashlib.sha256(content).hexdigest()[:16]}: {'; '.join(findings)}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
