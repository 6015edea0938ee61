"""The examples and the README's code run, and the reference lists every public name."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from fastntk import Network

ROOT = Path(__file__).parents[1]
MODULES = [
    "",
    ".networks",
    ".finite",
    ".preprocessing",
    ".dynamics",
    ".learning",
    ".torch",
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


@pytest.mark.parametrize("module", sorted(set(MODULES) - {".torch"}))
def test_the_examples_in_the_docstrings(module, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    package, runner = importlib.import_module("fastntk" + module), doctest.DocTestRunner()
    names = {"np": np, "Network": Network, **vars(package)}
    for name in set(package.__all__) - {"__version__"}:
        for test in doctest.DocTestFinder().find(getattr(package, name), module=False, globs=names):
            runner.run(test)
    assert runner.failures == 0


def test_pytorch_loads_only_on_first_use(run_python):
    code = "import sys, fastntk.torch; fastntk.torch.EmpiricalKernel(None); print('torch' in sys.modules)"
    assert run_python(code).strip() == "False"
