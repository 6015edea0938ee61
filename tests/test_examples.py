"""The examples and the README's code run, and the reference lists every public name."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    "",
    ".networks",
    ".finite",
    ".preprocessing",
    ".dynamics",
    ".selection",
    ".matching",
    ".spectrum",
    ".plotting",
]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(run_python, tmp_path, path):
    source = path.read_text()
    output = run_python(source, MPLBACKEND="Agg")
    assert output
    assert not re.search(r"\b(nan|False)\b", output)
    assert (tmp_path / f"{path.stem}.png").exists() == ("savefig" in source)


def test_readme(run_python):
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S))
    assert float(run_python(code + "print(model.score(X_test, y_test))").split()[-1]) > 0.3


@pytest.mark.parametrize("module", MODULES)
def test_the_reference_is_complete(module):
    reference = (ROOT / "docs/reference.md").read_text()
    names = importlib.import_module("fastntk" + module).__all__
    assert [name for name in names if not re.search(rf"`{name}\b", reference)] == []
