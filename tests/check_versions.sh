#!/usr/bin/env bash
# Run pytest on the wheel for Linux x86-64 in dist/. Arguments: a version of Python, uv's --resolution
# for the dependencies, and any for pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=$scratch/env/bin/python

micromamba create -y -q -p "$scratch/env" -c conda-forge "python=$1"
.venv-release/bin/uv pip compile -q --python "$python" --resolution "$2" pyproject.toml >"$scratch/pins.txt"
.venv-release/bin/uv pip install -q --python "$python" -r "$scratch/pins.txt" "$(ls dist/*manylinux*x86_64.whl)[test]"
"$python" -c "import fastntk; fastntk.show_config()"
OPENBLAS_NUM_THREADS=1 "$python" -m pytest -q -n 2 --dist worksteal "${@:3}"
