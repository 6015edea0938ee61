"""Forks, threads, signals and the native boundary."""

import itertools
import os
import re
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import fastntk
import joblib
import numpy as np
import pytest
from fastntk import (
    Network,
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
    TabularClassifier,
    TabularRegressor,
    selection,
)
from fastntk._gp.factor import solve_once
from fastntk._kernels.interface import adapt
from fastntk._native import call, threads
from fastntk._native.abi import Out
from fastntk._util import memory
from fastntk.finite import FiniteNetwork
from fastntk.networks import Activation
from numpy.testing import assert_array_equal
from paths import ROOT
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF
from threadpoolctl import threadpool_limits

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forking needs Linux")


@linux_only
def test_forked_children_and_grandchildren(run_python):
    output = run_python("""
        import multiprocessing, os, threading
        import joblib, numpy as np
        from fastntk import Network, NeuralTangentKernel

        X = np.random.default_rng(0).normal(size=(400, 4))
        want = [NeuralTangentKernel(depth)(X).sum() for depth in range(60)]

        def right(_):  # 60 tables make the garbage collector run
            return want == [NeuralTangentKernel(depth)(X).sum() for depth in range(60)]

        def descend(generations):
            if (child := os.fork()) == 0:
                os._exit(0 if right(0) and (not generations or descend(generations - 1)) else 1)
            return os.waitpid(child, 0)[1] == 0

        def busy():  # so that forks also happen in mid-call
            while True:
                NeuralTangentKernel()(X)

        threading.Thread(target=busy, daemon=True).start()
        forking = multiprocessing.get_context("fork")
        with forking.Pool(2, maxtasksperchild=1) as pool:
            results = pool.map(right, range(4), chunksize=1)
        results += joblib.Parallel(2, forking)(joblib.delayed(right)(i) for i in (0, 1))
        print(results, descend(3))
    """)
    assert output.strip() == f"{[True] * 6} True"


def test_many_python_threads(rng):
    X = rng.normal(size=(300, 3))
    with ThreadPoolExecutor(8) as pool:
        grams = list(pool.map(lambda i: NeuralTangentKernel(200 + i % 7)(X), range(56)))
    for i, gram in enumerate(grams):
        assert_array_equal(gram, NeuralTangentKernel(200 + i % 7)(X))


def test_ctrl_c_stops_the_work(run_python):
    """The call would take minutes; `make bench` measures how soon it stops."""
    output = run_python(
        """
        import signal, threading, time, numpy as np
        from fastntk import Network, NeuralTangentKernel

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.ones((12000, 2000))

        def interrupt():
            while not any(t.name == "fastntk" for t in threading.enumerate()):
                pass
            signal.raise_signal(signal.SIGINT)

        threading.Thread(target=interrupt).start()
        try:
            NeuralTangentKernel()(X)
        except KeyboardInterrupt:
            for _ in range(2000):
                time.sleep(0.01 * (threading.active_count() > 1))
            print(threading.active_count(), NeuralTangentKernel()([[1.0]]).round(9))
        """,
        FASTNTK_BACKEND="portable",
    )
    assert output.strip() == "1 [[1.]]"


def test_thread_limits(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3,2")
    assert threads.count() == 3
    with threadpool_limits(1):
        assert threads.count() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert threads.count() == 5
    monkeypatch.setenv("OMP_NUM_THREADS", "many")
    assert 1 <= threads.count() <= os.cpu_count()


def test_overlapping_limits_in_two_threads_do_not_stick(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    with ThreadPoolExecutor(1) as other:
        with threadpool_limits(2, user_api="fastntk"):
            assert other.submit(threads.count).result() == 2
            inner = other.submit(threadpool_limits, 3, "fastntk").result()
            assert (threads.count(), other.submit(threads.count).result()) == (2, 3)
        other.submit(inner.restore_original_limits).result()
        assert (threads.count(), other.submit(threads.count).result()) == (5, 5)


@pytest.mark.parametrize("imported", ["before", "after"])
def test_a_local_cluster_limits_only_its_workers(run_python, monkeypatch, imported):
    pytest.importorskip("distributed")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    output = run_python(
        f"""
        import os
        from distributed import Client

        def count():
            from fastntk._native import threads
            return threads.count()

        if __name__ == "__main__":
            if "{imported}" == "before":
                count()
            with Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
                print(os.environ["OMP_NUM_THREADS"], count(), client.submit(count).result())
        """,
    )
    assert output.split() == ["1", str(joblib.cpu_count()), "1"]


@linux_only
def test_the_library_loads_on_first_use_and_obeys_earlier_limits(run_python):
    output = run_python("""
        from pathlib import Path
        import fastntk, threadpoolctl

        def is_loaded():
            return "libfastntk" in Path("/proc/self/maps").read_text()

        with threadpoolctl.threadpool_limits(7):
            print(is_loaded())
            fastntk.show_config()
            print(is_loaded())
    """)
    assert output.split()[0] == "False"
    assert "threads: 7" in output
    assert output.split()[-1] == "True"


LIMITED = """
    import resource
    import numpy as np, psutil, sklearn.gaussian_process
    from fastntk._util import address_space

    limit = address_space.committed() + {room}
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    import fastntk

    X = np.random.default_rng(0).normal(size=({rows}, 4))
    try:
        model = fastntk.NTKRegressor(depth=1, input_bias=1).fit(X, X[:, 0] ** 2)
        print(model.solver_, model.score(X[:500], X[:500, 0] ** 2) > 0.9)
        fastntk.NeuralTangentKernel()(X)
    except MemoryError as error:
        print(f"{{limit / 1e6:,.0f}} MB" in str(error), error)
"""


@linux_only
@pytest.mark.parametrize("room", [0, 600_000_000, 1_250_000_000])
def test_too_little_address_space_is_a_memory_error(run_python, room):
    output = run_python(LIMITED.format(room=room, rows=300))
    assert re.fullmatch(r"True Loading .* needs [\d,]+ MB .*ulimit -v.*\n", output)


@linux_only
def test_the_address_space_counts_in_the_budget(run_python):
    fit, matrix = run_python(LIMITED.format(room=1_550_000_000, rows=7000)).splitlines()
    assert fit in ("iterative True", "neighbors True")
    assert matrix.startswith("True")


def test_show_config(backend, capsys):
    with threadpool_limits(7):
        fastntk.show_config()
    output = capsys.readouterr().out
    for part in (fastntk.__version__, f"back end: {backend}", "threads: 7"):
        assert part in output


def test_unknown_backend(monkeypatch):
    monkeypatch.setenv("FASTNTK_BACKEND", "abacus")
    with pytest.raises(ValueError, match=r"FASTNTK_BACKEND=abacus.*portable"):
        NeuralTangentKernel()([[1.0]])


def use_every_operation(rng, folder):
    X = rng.normal(size=(12, 2))
    y = X[:, 0] + 0.1 * rng.normal(size=12)
    NeuralTangentKernel(feature_scales=[1, 2])(X.astype(np.float32), eval_gradient=True)
    NeuralTangentKernel().diag(sparse.csr_array(X))
    Network.dense(1, "erf", 1, 1).ntk()(X)
    Network.myrtle((4, 4, 1)).ntk()(np.ones((1, 16)))
    NeuralTangentKernel().input_gradient(X, X + 1, np.eye(12))
    Network.recurrent().ntk().input_gradient(X[:, :, None], None, np.eye(12))
    NeuralTangentKernel(input_bias=1, input_bias_bounds=(0.1, 10))(X, eval_gradient=True)
    Network.graph().ntk().between_nodes(np.ones((3, 3)))([0])
    coarse = Network.myrtle((4, 4, 1)).ntk(dtype="float32")
    NTKRegressor(kernel=coarse).fit(rng.normal(size=(12, 16)), y)
    Activation("relu").dual(1, 1, 0.5)
    FiniteNetwork(NeuralTangentKernel(), 2, 3)
    adapt(NeuralTangentKernel()).product(X, X + 1).both_ways(X, X)
    selection.LinearPosterior(NeuralTangentKernel(), X, np.eye(12), y, 0.1).predict(X, True)
    solve_once(np.eye(12), X)
    fastntk.learning.KernelFlow(max_steps=1).fit(X, y)
    selection.learn_feature_scales(X, y, "kernel_flows")
    for solver in ("cholesky", "iterative", "neighbors"):
        model = NTKRegressor(solver=solver, depth=1, input_bias=1).fit(X, y)
        model.predict(X, return_std=True)
        model.predict_gradient(X, return_std=True)
        model.loo_predict()
    NTKRegressor().fit(X, X + y[:, None]).predict(X, return_cov=True)
    table = np.c_[X, y > 0].astype(object)
    TabularClassifier(categorical_features=[2]).fit(table, y > 0).predict(table)
    regressor = TabularRegressor().fit(table, y)
    regressor.predict(table)
    regressor.predict_interval(table)
    assert regressor.feature_importances_.any()
    regressor.explain(table[:1], background=table[:2])
    regressor.similar_rows(table[:1], 2)
    regressor._effect(0, 0)
    regressor.save(folder / "model.ntk")
    fastntk.load(folder / "model.ntk")
    NTKRegressor(kernel=NeuralTangentKernel(1) + NeuralTangentKernel(2)).fit(X, y)
    molecules = fastntk.GraphRegressor().fit(["C", "CO", "CCN"], y[:3])
    molecules.predict(["CN"])
    fastntk.ImageRegressor().fit(X[:3, None], y[:3]).predict_interval(X[:1, None])
    fastntk.SeriesClassifier().fit(X[:2], [0, 1]).predict(X[:1])
    fastntk.NTKFeatures(width=4).fit_transform(X)
    many, small = rng.normal(size=(600, 5)), fastntk.SeriesRegressor(max_memory="16MB")
    with dask.config.set(scheduler="synchronous"), pytest.warns(UserWarning, match="fewer"):
        small.fit(da.from_array(many), many[:, 0])
    classifier = NTKClassifier().fit(X, y > 0)
    classifier.predict_proba(X)
    classifier.loo_predict()
    selection.select_queries(classifier, X + 1, 1)
    selection.compare_kernels([NeuralTangentKernel()], X, y, X + 1)
    NTKRegressor(kernel=NeuralTangentKernel(), tune_kernel=True).fit(X, y).partial_fit(X + 1, y)


def test_no_argument_crashes_an_operation(rng, monkeypatch, tmp_path):
    """Replace each argument of a real call of each operation with each wrong value."""
    calls, run = {}, call._run
    monkeypatch.chdir(tmp_path)  # a wrong argument may name a file

    def record(name, arguments, *rest):
        calls.setdefault(name, arguments)
        return run(name, arguments, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(call, "_run", record)
        use_every_operation(rng, tmp_path)
    source = (ROOT / "ntkcore/binding/doc.go").read_text(encoding="utf-8")
    assert set(calls) | {"backends", "release"} == set(re.findall(r'"(\w+)": +\w+,', source))

    calls.pop("release", None)
    wrong = [None, -1, 0, 2**62, -(2**63), 2**70, np.nan, -1.0, "", "host", "sparse", np.eye(3).T]
    wrong += [np.empty(0), np.ones(7), np.ones(24, np.float32), np.full(13, 2**62)]
    wrong += [np.full(12, -5), rng.normal(size=24) * 1e300, np.full(12, np.nan)]
    tried = refused = 0
    for name, arguments in calls.items():
        for at, value in itertools.product(range(len(arguments)), wrong):
            tried += 1
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    call.call(name, *arguments[:at], value, *arguments[at + 1 :], work=0)
            except (ValueError, TypeError, RuntimeError, LookupError, MemoryError, OSError):
                refused += 1
    assert refused > 0.8 * tried
    with pytest.raises(ValueError, match="writeable"):
        Out(np.frombuffer(b"\0" * 8))


class Failing(RBF):
    def __call__(self, X, Y=None, eval_gradient=False):
        raise ZeroDivisionError("from the user's kernel")


@pytest.mark.parametrize("solver", ["cholesky", "neighbors"])
def test_an_exception_passes_through_the_core(rng, solver):
    with pytest.raises(ZeroDivisionError, match="user's kernel"):
        NTKRegressor(kernel=Failing(), solver=solver).fit(rng.normal(size=(9, 2)), np.arange(9))


def test_a_deleted_model_frees_its_memory(rng):
    X = rng.normal(size=(600, 200))
    tracemalloc.start()
    model = NTKRegressor(depth=1, input_bias=1).fit(X, X[:, 0])
    model.predict(X, return_std=True)
    held = tracemalloc.get_traced_memory()[0]
    del model
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held > 8 * 600 * (600 + 2 * 200)
    assert left < 2e5


@linux_only
def test_a_forked_child_predicts_with_its_parents_models(run_python):
    output = run_python("""
        import os, numpy as np
        from fastntk import Network, NTKRegressor

        X = np.random.default_rng(0).normal(size=(200, 3))
        kernel = Network.dense(1, "erf").ntk()
        solvers = ("cholesky", "iterative")
        models = [NTKRegressor(kernel=kernel, solver=s).fit(X, X[:, 0] ** 2) for s in solvers]
        want = [model.predict(X + 1, True) for model in models]
        if (child := os.fork()) == 0:
            os._exit(0 if np.allclose([model.predict(X + 1, True) for model in models], want) else 1)
        print(os.waitpid(child, 0)[1])
    """)
    assert output.strip() == "0"


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/box/job", "box", ("memory.max", "memory.current", "")),
        (
            "4:memory:/box/job",
            "memory/box",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        ),
    ],
)
def test_container_limits_count(tmp_path, line, folder, names):
    (tmp_path / "cgroup").write_text(f"7:cpu:/other\n{line}\n")
    group = tmp_path / folder
    group.mkdir(parents=True)
    (group / names[0]).write_text("5000\n")
    (group / names[1]).write_text("3000\n")
    (group / "memory.stat").write_text(
        f"anon 1\n{names[2]}inactive_file 300\n{names[2]}active_file 200\n"
    )
    assert memory.available_bytes(tmp_path / "cgroup", tmp_path) == 2500
    (group / names[0]).write_text("max\n")
    assert memory.available_bytes(tmp_path / "cgroup", tmp_path) > 10**6
