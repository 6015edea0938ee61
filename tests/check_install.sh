#!/usr/bin/env bash
# Install from the wheel (without Go) and the sdist in dist/, and from a git URL, and run outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cp -r "$root/dist" dist
wheel=$(ls "$scratch"/dist/fastntk-*-py3-none-*.whl)
"$python" -m zipfile --extract "$wheel" unpacked
test -e unpacked/fastntk/py.typed
if [ "$(uname)" = Linux ]; then [[ $wheel == *manylinux* ]]; fi
# Each Go module that the library links must bring its notice: golang.org/x/sync has x-sync.txt.
linked=$(go version -m unpacked/fastntk/_native/libfastntk.* | awk '$1 == "dep" { print $2 }')
for module in go $linked; do
  name=${module/golang.org\/x\//x-}
  test -s unpacked/*.dist-info/licenses/licenses/"${name##*/}.txt" || { echo "no notice of $module"; exit 1; }
done
"$python" -m venv env
bare="env PATH=$scratch/env/bin"

use() {
  $bare python -c "
import fastntk
assert abs(fastntk.NeuralTangentKernel()([[0.6, 0.8]])[0, 0] - 1) < 1e-12
print('$1: runs from', fastntk.__file__)"
}

env/bin/pip install -q "$wheel"
use wheel
env/bin/pip install -q --force-reinstall --no-deps --no-cache-dir dist/*.tar.gz
use sdist
if [ -e "$root/.git" ]; then
  env/bin/pip install -q --force-reinstall --no-deps --no-cache-dir "git+file://$root"
  use git
fi
if $bare pip install --force-reinstall --no-deps --no-cache-dir dist/*.tar.gz >no-go.log 2>&1; then
  echo "the sdist built without Go" && exit 1
fi
grep -q "go.dev/dl" no-go.log
echo "without Go: the build says where to get it"
