import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from fastntk._native import call

pytest.register_assert_rewrite("example_checks")
os.environ["MPLBACKEND"] = "Agg"  # no test opens a window


@pytest.fixture(params=call.backends())
def backend(request, monkeypatch):
    monkeypatch.setenv("FASTNTK_BACKEND", request.param)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run_python(tmp_path):
    """Run a script in a fresh interpreter, where a hang or a crash is a plain failure."""

    def run(source, **environment):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, str(script)],
            env={**os.environ, **environment},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
