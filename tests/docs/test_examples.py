"""The examples print the right results, and the code in the README and the docs runs."""

import re
import shutil
import subprocess

import pages
import public
import pytest
from example_checks import CHECKS
from paths import ROOT, needs_go


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(run_python, tmp_path, path):
    source = path.read_text(encoding="utf-8")
    output = run_python(source)
    CHECKS[path.stem](output)
    assert not re.search(r"\b(nan|False)\b", output)
    assert (tmp_path / f"{path.stem}.png").exists() == ("savefig" in source)


@pytest.mark.parametrize("page", pages.with_code("python"), ids=lambda page: page.stem)
def test_the_code_of_a_page(run_python, tmp_path, page):
    shutil.copy(ROOT / "examples/texas_sales.csv", tmp_path)
    # make test-torch runs the rest.
    code = "".join(block for block in pages.blocks(page, "python") if "import torch" not in block)
    assert run_python(code + "print('done')").endswith("done\n")


def test_the_readmes_table(run_python):
    code = pages.readme_table()
    assert len(code.splitlines()) == 3 * 3 + 4 * 2
    assert run_python(pages.GIVEN + code + "\nprint('done')") == "done\n"


@needs_go
def test_the_go_programs(tmp_path):
    def run(program):
        (tmp_path / "main.go").write_text(program, encoding="utf-8")
        command = ["go", "run", tmp_path / "main.go"]
        return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")

    regression, table = map(run, pages.blocks(ROOT / "docs/go.md", "go"))
    assert 1 < float(regression.splitlines()[-1].split()[0]) < 4
    low, high = map(float, table.splitlines()[-1].strip("⎣⎦").split())
    assert low < 360 < high


def test_the_reference_lists_every_module():
    listed = (ROOT / "docs/reference.rst").read_text(encoding="utf-8").split()
    assert {module.__name__ for module in public.MODULES if module.__all__} <= set(listed)


def test_pytorch_loads_only_on_first_use(run_python):
    code = "import sys, fastntk.torch; fastntk.torch.EmpiricalKernel(None); print('torch' in sys.modules)"
    assert run_python(code).strip() == "False"
