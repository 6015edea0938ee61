#!/usr/bin/env bash
# On Linux, install the wheel and the sdist in dist/, and a git URL, and run the README's code outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cp -r "$root/dist" dist
wheel=$(ls "$scratch"/dist/fastntk-*-manylinux_*_"$(uname -m)".whl)
"$python" -m zipfile --extract "$wheel" unpacked
test -e unpacked/fastntk/py.typed
# Each Go module that the library links must bring its notice: golang.org/x/sync has x-sync.txt.
linked=$(go version -m unpacked/fastntk/_native/libfastntk.so | awk '$1 == "dep" { print $2 }')
for module in go $linked; do
  name=${module/golang.org\/x\//x-}
  test -s unpacked/*.dist-info/licenses/licenses/"${name##*/}.txt" || { echo "no notice of $module"; exit 1; }
done

"$python" "$root/tests/helpers/pages.py" >readme.py
"$python" -m venv env
mkdir go-alone
ln -s "$(go env GOROOT)/bin/go" go-alone
bare="env PATH=$scratch/env/bin"
go_alone="env PATH=$scratch/env/bin:$scratch/go-alone GOPROXY=off GOMODCACHE=$scratch/no-modules"
reinstall="pip install -q --force-reinstall --no-deps --no-cache-dir"

run_readme() {
  $bare python readme.py >/dev/null
  echo "$1: runs the README's code"
}

$bare pip install -q "${wheel}[chem]" networkx pandas
run_readme "the wheel, without Go or a C compiler"
$go_alone $reinstall dist/*.tar.gz
run_readme "the sdist, without a C compiler or Go's modules"
if [ -e "$root/.git" ]; then
  env/bin/$reinstall "git+file://$root"
  run_readme "a git URL"
fi
if $bare $reinstall dist/*.tar.gz >no-go.log 2>&1; then
  echo "the sdist built without Go" && exit 1
fi
grep -q "go.dev/dl" no-go.log
echo "without Go: the build says where to get it"
