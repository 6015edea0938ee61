"""Every public name has a whole numpydoc docstring, whose example runs."""

import inspect
import pickle
import re
from pathlib import Path

import fastntk
import matplotlib.pyplot as plt
import public
import pytest
from fastntk import Network, NeuralTangentKernel
from fastntk.networks import Conv, Flatten
from numpydoc.docscrape import NumpyDocString

MEMBERS = list(dict.fromkeys(m for module in public.MODULES for m in public.members(module)))
WITHOUT_TORCH = [m for m in MEMBERS if "fastntk.torch" not in m.__module__]  # see tests/torch
each_member = pytest.mark.parametrize("member", MEMBERS, ids=lambda member: member.__qualname__)


@each_member
def test_the_sections(member):
    sections = NumpyDocString(inspect.getdoc(member))
    assert sections["Examples"]
    if inspect.isclass(member) and issubclass(member, dict):
        return
    is_record = inspect.isclass(member) and issubclass(member, tuple)
    entries = sections["Attributes" if is_record else "Parameters"]
    documented = {name for entry in entries for name in entry.name.split(", ")}
    signature = inspect.signature(member)
    assert documented == set(signature.parameters) - {"self", "cls"}
    if not inspect.isclass(member) and signature.return_annotation not in (None, "None"):
        assert sections["Returns"] or sections["Yields"]


@pytest.mark.parametrize("member", WITHOUT_TORCH, ids=lambda member: member.__qualname__)
def test_the_examples(member):
    assert public.failed_examples(member) == ""
    plt.close("all")


def test_the_package_points_to_no_page_that_it_lacks():
    sources = list(Path(fastntk.__file__).parent.rglob("*.py"))
    assert sources
    assert [path for path in sources if re.search(r"\w\.md\b", path.read_text("utf-8"))] == []


@each_member
def test_the_source_can_be_inspected(member):
    assert f" {member.__name__}" in inspect.getsource(member)


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_public_paths(protocol):
    kernel = NeuralTangentKernel() + Network.serial((3, 1), [Conv(3), Flatten()]).ntk()
    stored = pickle.dumps(kernel, protocol)
    assert b"fastntk.networks" in stored
    assert b"fastntk._" not in stored
    assert b"networks._" not in stored
    assert pickle.loads(stored) == kernel
