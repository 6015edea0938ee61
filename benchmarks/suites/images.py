"""Convolutional kernels beside jit-compiled neural-tangents, on CIFAR-10 images."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dask.array as da
import fastntk
import numpy as np
from fastntk import Network
from sklearn.gaussian_process.kernels import Kernel
from threadpoolctl import threadpool_limits

from .. import datasets, harness
from ..datasets import Floats
from ..figures import Figure, speedup
from ..harness import seconds

SHAPE = (32, 32, 3)
NETWORKS = {
    "pool": Network.convolutional(SHAPE, 21, weight_std=1.4, bias_std=0.1),
    "myrtle": Network.myrtle(SHAPE),
    "flatten": Network.convolutional(SHAPE, 21, readout="flatten", weight_std=1.4, bias_std=0.1),
}
TITLES = {"pool": "21 layers, global pool", "myrtle": "Myrtle-5", "flatten": "21 layers, flatten"}
SPEEDUPS = {"pool": 50, "myrtle": 30, "flatten": 30}
#: The sides of a block that takes a few seconds, as those of `gram` do.
BLOCKS = {"pool": (8, 16), "myrtle": (32, 32), "flatten": (256, 256)}
#: How many pairs of places one entry takes through a convolution and a ReLU.
VALUES = {"pool": 21 * 32**4, "myrtle": 2 * 32**4 + 16**4 + 8**4, "flatten": 21 * 32**2}
#: The multiplications of one such value, with or without an addition, in the AVX2 routines.
MULTIPLICATIONS = 24


def standardized(name: str, count: int) -> Floats:
    images = datasets.images(name)[0][:count]
    return (images - images.mean()) / images.std()


def peer_results(images: Floats) -> dict[str, tuple[float, Floats]]:
    """Return, for each network, the seconds per entry and a block of the NTK."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "images.npy")
        np.save(path, images)
        results = harness.ask_peer("peer_images.py", "times", str(path))
    return {name: (found["seconds"], np.array(found["gram"])) for name, found in results.items()}


def seconds_per_entry(name: str, images: Floats, dtype: str = "float64") -> float:
    """The time includes finding each image's variances."""
    rows, columns = BLOCKS[name]
    kernel = NETWORKS[name].ntk(dtype=dtype)
    block = partial(kernel, images[:rows], images[rows : rows + columns])
    return seconds(block, least=3) / (rows * columns)


def relative_error(found: Floats, want: Floats) -> float:
    return float(np.max(abs(found / want - 1)))


def memory_overhead(side: int, is_myrtle: bool) -> float:
    """Return the megabytes beyond the images as float64, the result and the variances."""
    shape = (side, side, 3)
    network = Network.myrtle(shape) if is_myrtle else Network.convolutional(shape, 21)
    places = side**2 * (2 + 1 / 4 + 1 / 16 if is_myrtle else 21)
    X, Y = np.split(np.random.default_rng(0).normal(size=(10, *shape)), [2])
    Network.convolutional((3, 3, 1)).ntk()(np.ones((1, 9)))  # starts the core
    before = harness.resident()
    network.ntk()(X, Y)
    variances = 2 * 8 * places * (len(X) + len(Y))
    return (harness.peak() - before - X.nbytes - Y.nbytes - variances) / 1e6


def on_cluster(kernel: Kernel, images: Floats, workers: int) -> float:
    with harness.cluster(workers) as client:
        client.run(kernel, images[:1])  # loads the core
        return seconds(partial(fastntk.gram, kernel, da.from_array(images)))


def multiplication_seconds() -> float:
    """Return the time per multiply-add in a large float64 matrix product, on all cores."""
    matrix = np.random.default_rng(0).normal(size=(3000, 3000))
    other = matrix.copy()
    return seconds(lambda: matrix @ other) / len(matrix) ** 3


def beside_the_peer() -> Iterator[Figure]:
    images = standardized("cifar10", 512)
    for name, (theirs, their_block) in peer_results(images[:64]).items():
        case = TITLES[name]
        double = seconds_per_entry(name, images)
        yield from speedup(case, double, theirs, SPEEDUPS[name])
        yield Figure(case, "time per value and layer", 1e9 * double / VALUES[name], "ns")
        single = seconds_per_entry(name, images, "float32")
        yield Figure(case, "float32 time", single, "s")
        yield Figure(case, "float32 speed-up", double / single, "×", low=2)
        size = len(their_block)
        block = NETWORKS[name].ntk()(images[:size], images[size : 2 * size])
        yield Figure(case, "float64 error", relative_error(block, their_block), high=1e-7)


def float32_errors() -> Iterator[Figure]:
    for data_name, data_title in datasets.IMAGES.items():
        images = datasets.images(data_name)[0][:16] / 255  # black stays 0
        sides = (32 - images.shape[1]) // 2
        images = np.pad(images, [(0, 0), (sides, sides), (sides, sides), (0, 0)])
        images = np.broadcast_to(images, (len(images), *SHAPE))
        for name, network in NETWORKS.items():
            error = relative_error(network.ntk(dtype="float32")(images), network.ntk()(images))
            yield Figure(TITLES[name], f"float32 error on {data_title}", error)


def entries() -> Iterator[Figure]:
    yield from beside_the_peer()
    yield from float32_errors()
    limit = 1e9 * MULTIPLICATIONS * multiplication_seconds()
    note = f"A value's {MULTIPLICATIONS} multiplications at the rate of a large matrix product."
    yield Figure("the processor's limit", "time per value and layer", limit, "ns", note=note)


def memory() -> Iterator[Figure]:
    for name, side, limit in (
        ("pool", 32, 100),
        ("myrtle", 32, 100),
        ("pool", 128, 100),
        ("myrtle", 128, 1000),
    ):
        overhead = harness.in_fresh_process(memory_overhead, side, name == "myrtle")
        yield Figure(TITLES[name], f"extra memory at {side} × {side}", overhead, "MB", high=limit)


def parallel() -> Iterator[Figure]:
    images = standardized("cifar10", 512)
    with threadpool_limits(1):
        one_thread = seconds_per_entry("myrtle", images)
    all_threads = seconds_per_entry("myrtle", images)
    yield from speedup("Myrtle-5, an entry, two threads against one", all_threads, one_thread, 1.7)
    kernel = NETWORKS["myrtle"].ntk(dtype="float32")
    two_workers = on_cluster(kernel, images[:160], 2)
    one_worker = on_cluster(kernel, images[:160], 1)
    case = "Myrtle-5, 160 images, two Dask workers against one"
    yield from speedup(case, two_workers, one_worker, 1.7)
    delay = harness.interrupt_delay(partial(NETWORKS["pool"].ntk(), images[:64]))
    yield Figure("Ctrl-C", "delay", delay, "s", high=0.2)
