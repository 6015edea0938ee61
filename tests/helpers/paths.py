"""Folders of the checkout, and the programs that some tests need."""

import shutil
from pathlib import Path

import pytest

HELPERS = Path(__file__).parent
STORED = HELPERS.with_name("stored")
ROOT = HELPERS.parents[1]

#: A wheel is also tested on systems without Go. `make test` always has it.
needs_go = pytest.mark.skipif(not shutil.which("go"), reason="no Go on the PATH")
