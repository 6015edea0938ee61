"""Kernel matrices by blocks: in memory, in files, and on a cluster."""

import collections
import errno
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import joblib
import numpy as np
import pytest
from counting import Costly, spent, triangle
from distributed import Client, LocalCluster
from fastntk import Network, NeuralTangentKernel, NTKRegressor, gram
from numpy.testing import assert_allclose, assert_array_equal
from paths import HELPERS, STORED
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF, DotProduct, PairwiseKernel, WhiteKernel

X = np.random.default_rng(0).normal(size=(100, 3))
PLAIN = NeuralTangentKernel()


@pytest.mark.parametrize("kernel", [PLAIN, 2 * Costly() + WhiteKernel(), RBF(), DotProduct()])
def test_equals_the_kernel(kernel, rng):
    pixels = rng.integers(256, size=(270, 3), dtype=np.uint8)
    rows = pixels.astype(float)
    assert_allclose(gram(kernel, pixels), kernel(rows))
    assert_allclose(gram(kernel, pixels, pixels), kernel(rows, rows))
    assert_allclose(gram(kernel, pixels, pixels[:7]), kernel(rows, rows[:7]))


def test_other_inputs(tmp_path):
    assert_allclose(gram(Costly(), sparse.coo_array(X), out=tmp_path / "a.npy"), PLAIN(X))
    assert_allclose(gram(Costly(), da.from_array(X)), PLAIN(X))
    assert_array_equal(gram(WhiteKernel(), ["a", "bc"], out=tmp_path / "b.npy"), np.eye(2))
    assert gram(PLAIN, X[:0], X, out=tmp_path / "c.npy").shape == (0, 100)


def test_one_triangle_with_progress(capsys):
    spent()
    out = np.empty((100, 100), np.float32)
    assert gram(Costly(), X, out=out, verbose=True) is out
    assert spent() == triangle(100)
    assert "5050/5050" in capsys.readouterr().err
    assert_allclose(out, PLAIN(X), rtol=1e-6)


@pytest.mark.parametrize("out", [np.empty((3, 3)), np.empty((100, 100), int), [], 3])
def test_bad_out(out):
    with pytest.raises((TypeError, ValueError), match="out "):
        gram(PLAIN, X, out=out)


KILLED = """
import sys
import numpy as np, psutil
from counting import Costly
from fastntk import gram

class Fatal(list):
    def append(self, entries):
        if len(self) == 11:
            print(sum(self[1:]), flush=True)  # the first call is a trial of one entry
            psutil.Process().kill()
        super().append(entries)

Costly.calls = Fatal()
gram(Costly(), np.random.default_rng(0).normal(size=(100, 3)), out=sys.argv[1])
"""


def test_resumes_after_a_kill(tmp_path):
    path = tmp_path / "K.npy"
    search_path = os.pathsep.join([str(HELPERS), *sys.path])
    child = subprocess.run(
        [sys.executable, "-c", KILLED, path],
        env={**os.environ, "PYTHONPATH": search_path},
        capture_output=True,
        timeout=180,
    )
    assert child.returncode, "it was not killed"
    assert not child.stderr
    assert np.isnan(np.load(path)).any()
    spent()
    assert_array_equal(gram(Costly(), X, out=path), PLAIN(X))
    assert spent() == triangle(100) - int(child.stdout) + 2
    assert_array_equal(np.load(path), PLAIN(X))
    gram(Costly(), X.tolist(), out=str(path))
    assert spent() == 2
    assert list(tmp_path.iterdir()) == [path]


def test_resumes_a_stored_file(tmp_path, capsys):
    """The file has blocks of 16 rows, of which 4 are finished; see stored/write_gram.py."""
    network = Network.dense(2, "erf", 1.1, 0.2)
    kernel = 2 * NeuralTangentKernel(2, 0.5) + network.ntk() + WhiteKernel()
    rows = (np.arange(150).reshape(50, 3) ** 2 % 101 - 50) / 32
    path = shutil.copy(STORED / "gram-1-unfinished.npy", tmp_path)
    stored = np.load(path, mmap_mode="r+")
    is_missing = np.isnan(stored)
    missing = np.tril(is_missing).sum()
    assert missing == triangle(50) - 2 * triangle(16) - 2 * 16**2

    # A mark in each finished block would be lost if that block were computed again.
    marks = np.zeros((50, 50))
    marks[1::16, 1::16] = 1
    marks[is_missing] = 0
    stored += marks
    stored.flush()

    resumed = gram(kernel, rows, out=path, verbose=True)
    assert f"{missing}/{missing}" in capsys.readouterr().err
    assert_allclose(resumed - marks, kernel(rows), rtol=1e-9, atol=1e-12)


def test_networks_are_recognised_in_another_process(tmp_path, run_python):
    run_python("""
        import numpy as np
        from fastntk import Network, gram
        gram(Network.dense(2, np.arctan).ntk(), np.eye(3), out="K.npy")
    """)
    gram(Network.dense(2, np.arctan).ntk(), np.eye(3, dtype=int), out=tmp_path / "K.npy")
    with pytest.raises(ValueError, match=r"another kernel\. It"):
        gram(Network.dense(3, np.arctan).ntk(), np.eye(3), out=tmp_path / "K.npy")


def test_refuses_other_files(tmp_path):
    path = tmp_path / "K.npy"

    def refused(message, *arguments):
        before = path.read_bytes()
        with pytest.raises((ValueError, FileExistsError), match=message):
            gram(*arguments, out=path)
        assert path.read_bytes() == before

    gram(RBF(1.0), X, out=path)
    refused("another kernel", RBF(1 + 1e-12), X)
    refused("other data", RBF(1.0), X[::-1])
    refused("other data", RBF(1.0), X, X[:5])
    path.write_bytes(path.read_bytes()[:-1])
    refused("damaged", RBF(1.0), X)
    np.save(path, RBF(1.0)(X))
    refused("not written by", RBF(1.0), X)
    for content in (b"", b"some notes"):
        path.write_bytes(content)
        refused("not written by", RBF(1.0), X)
    path.unlink()
    gram(PairwiseKernel(metric=lambda a, b, gamma: a @ b), X[:5], out=path)
    refused("this kernel gives", PairwiseKernel(metric=lambda a, b, gamma: 2 * a @ b), X[:5])


def test_fails_before_it_starts(tmp_path, monkeypatch):
    with pytest.raises(MemoryError, match="out=path"):
        gram(PLAIN, np.ones((10**6, 1)))
    with pytest.raises(ValueError, match="depth"):
        gram(NeuralTangentKernel(-1), X, out=tmp_path / "K.npy")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: collections.namedtuple("Disk", "free")(999))
    with pytest.raises(OSError, match="999 bytes is free"):
        gram(PLAIN, X, out=tmp_path / "K.npy")
    assert not list(tmp_path.iterdir())


def test_workers_share_the_blocks(tmp_path):
    class Signed(RBF):
        def __call__(self, X, Y=None):
            time.sleep(0.03)
            return np.full((len(X), len(X if Y is None else Y)), float(os.getpid()))

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    lazy = da.from_array(X, chunks=30)
    with LocalCluster(n_workers=2, **options) as local, Client(local):
        assert_array_equal(gram(PLAIN, lazy, out=tmp_path / "K.npy"), PLAIN(X))
        _, shares = np.unique(gram(Signed(), da.ones((200, 1))), return_counts=True)
        model = NTKRegressor(kernel=Network.dense(12, "tanh").ntk(), noise=0.1)
        assert_allclose(model.fit(lazy, X[:, 0]).predict(X), model.fit(X, X[:, 0]).predict(X))
    assert len(shares) == 2
    assert shares.min() > 0.3 * shares.sum()


def test_inside_a_task_that_has_the_only_thread():
    rows, kernel = X, Network.dense(12, "tanh").ntk()

    def task():
        lazy = da.from_array(rows, chunks=30)
        model = NTKRegressor(kernel=kernel, noise=0.1).fit(lazy, rows[:, 0])
        return gram(RBF(), lazy), model.predict(rows)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as local, Client(local) as client:
        matrix, predicted = client.submit(task).result(timeout=60)
    assert_allclose(matrix, RBF()(X))
    assert_allclose(predicted, NTKRegressor(kernel=kernel, noise=0.1).fit(X, X[:, 0]).predict(X))


def interrupted(action):
    """Return an RBF kernel that runs an action before each whole block."""

    class Interrupted(RBF):
        def __call__(self, X, Y=None):
            if len(X) > 1:
                action()
            return super().__call__(X, Y)

    return Interrupted()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no open file")
def test_a_run_whose_file_is_replaced_returns_its_own_matrix(tmp_path):
    path = tmp_path / "K.npy"

    def replace():
        path.unlink()
        gram(DotProduct(), X, out=path)

    with pytest.warns(UserWarning, match="replaced"):
        result = gram(interrupted(replace), X, out=path)
    assert_allclose(result, RBF()(X))
    assert_allclose(joblib.Parallel(2)([joblib.delayed(np.sum)(result)]), RBF()(X).sum())
    assert_allclose(np.load(path), DotProduct()(X))


def test_a_new_file_never_replaces_that_of_a_faster_run(tmp_path, monkeypatch):
    path, sync = tmp_path / "K.npy", os.fsync

    def overtake(descriptor):
        monkeypatch.setattr(os, "fsync", sync)
        gram(DotProduct(), X, out=path)

    monkeypatch.setattr(os, "fsync", overtake)
    with pytest.raises(ValueError, match="another kernel"):
        gram(RBF(), X, out=path)
    assert_allclose(np.load(path), DotProduct()(X))
    assert list(tmp_path.iterdir()) == [path]


def test_a_second_run_waits_and_computes_nothing_twice(tmp_path, recwarn):
    started, blocks = threading.Event(), []

    def linger():
        blocks.append(None)
        started.set()
        deadline = time.monotonic() + 20
        while not recwarn and len(blocks) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)

    kernel = interrupted(linger)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(gram, kernel, X, out=tmp_path / "K.npy")
        assert started.wait(20)
        second = gram(kernel, X, out=tmp_path / "K.npy")
    assert len(blocks) == 1
    assert "waits" in str(recwarn.pop().message)
    assert_allclose([first.result(), second], [RBF()(X)] * 2)
    assert isinstance(second, np.memmap)
    assert not second.flags.writeable


def test_a_file_system_without_locks_or_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("msvcrt.locking" if sys.platform == "win32" else "fcntl.flock", refuse)
    monkeypatch.setattr(os, "link", refuse)
    assert_allclose(gram(RBF(), X, out=tmp_path / "K.npy"), RBF()(X))
