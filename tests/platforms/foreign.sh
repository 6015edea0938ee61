#!/usr/bin/env bash
# Another platform's Python on Linux x86-64, from conda-forge: win-64 under Wine, or linux-aarch64 under qemu.
#
#   foreign.sh PLATFORM install EXTRAS [REQUIREMENT...]   installs that platform's wheel from dist/
#   foreign.sh PLATFORM python ARGUMENT...
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
platform=$1
action=$2
shift 2
prefix=$root/.venv-$platform
version=3.12
unset PYTHONDONTWRITEBYTECODE # or every start compiles SciPy again, under emulation

need() {
  command -v "$1" >/dev/null || { echo "This needs $1. On Debian: apt-get install $2"; exit 1; }
}

case $platform in
win-64)
  need wine "wine wine64"
  tag=win_amd64
  uv_platform=x86_64-pc-windows-msvc
  packages=$prefix/Lib/site-packages
  python=(wine "$prefix/python.exe")
  # Wine's own C library lacks functions that NumPy calls, so conda-forge's comes first.
  export WINEPREFIX=$prefix/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
  ;;
linux-aarch64)
  need qemu-aarch64-static "qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross"
  tag=manylinux_2_17_aarch64
  uv_platform=aarch64-manylinux_2_28
  packages=$prefix/lib/python$version/site-packages
  python=(qemu-aarch64-static -L /usr/aarch64-linux-gnu "$prefix/bin/python$version")
  ;;
*)
  echo "The platform is win-64 or linux-aarch64, not $platform." && exit 1
  ;;
esac

prepare_wine() {
  wine winecfg -v win10
  cp "$here/under_wine.py" "$packages/sitecustomize.py"
  "$root/.venv-release/bin/python" -m ziglang cc -target x86_64-windows-gnu -shared -o "$prefix/bcryptprimitives.dll" \
    "$here/bcryptprimitives.c" -ladvapi32
  cp "$prefix/bcryptprimitives.dll" "$WINEPREFIX/drive_c/windows/system32"
}

install() {
  if [ ! -e "$prefix/.prepared" ]; then
    command -v micromamba >/dev/null || { echo "This needs micromamba: see https://mamba.readthedocs.io"; exit 1; }
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" --platform "$platform" -c conda-forge "python=$version"
    if [ "$platform" = win-64 ]; then prepare_wine; fi
    touch "$prefix/.prepared"
  fi
  "$root/.venv-release/bin/uv" pip install -q --target "$packages" --python "$root/.venv-release/bin/python" \
    --python-platform "$uv_platform" --python-version "$version" --reinstall-package fastntk \
    "$(ls "$root"/dist/fastntk-*-"$tag".whl)[$1]" "${@:2}"
}

if [ "$action" = install ]; then
  install "$@"
else
  # Under Wine, Python's standard streams must be pipes or a terminal.
  true | "${python[@]}" "$@" 2>&1 | cat
fi
