"""Convolutional kernels beside jit-compiled neural-tangents, on CIFAR-10 images."""

import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import fastntk
import numpy as np
from fastntk import Network
from fastntk._util.typing import Floats
from sklearn.gaussian_process.kernels import Kernel
from threadpoolctl import threadpool_limits

from . import datasets, harness
from .harness import seconds, target

SHAPE = (32, 32, 3)
NETWORKS = {
    "pool": Network.convolutional(SHAPE, 21, weight_std=1.4, bias_std=0.1),
    "myrtle": Network.myrtle(SHAPE),
    "flatten": Network.convolutional(SHAPE, 21, readout="flatten", weight_std=1.4, bias_std=0.1),
}
TITLES = {"pool": "21 layers, global pool", "myrtle": "Myrtle-5", "flatten": "21 layers, flatten"}
SPEEDUPS = {"pool": 50, "myrtle": 30, "flatten": 20}
#: The sides of a block that takes a few seconds, as those of `gram` do.
BLOCKS = {"pool": (8, 16), "myrtle": (32, 32), "flatten": (256, 256)}
#: How many pairs of places one entry takes through a convolution and a ReLU.
VALUES = {"pool": 21 * 32**4, "myrtle": 2 * 32**4 + 16**4 + 8**4, "flatten": 21 * 32**2}
#: The multiplications of one such value, with or without an addition, in the AVX-512 routines.
MULTIPLICATIONS = 38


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


def speed_and_error(images: Floats) -> dict[str, float]:
    times = {}
    for name, (their_time, their_block) in peer_results(images[:64]).items():
        times[name] = seconds_per_entry(name, images)
        harness.speedup(f"{TITLES[name]}: an entry", times[name], their_time, SPEEDUPS[name])
        single = seconds_per_entry(name, images, "float32")
        harness.speedup("the same: float32 against float64", single, times[name], 2)
        size = len(their_block)
        block = NETWORKS[name].ntk()(images[:size], images[size : 2 * size])
        target("the same: error in float64", relative_error(block, their_block), high=1e-7)
    return times


def memory_and_cores(images: Floats) -> None:
    for title, side, is_myrtle, limit in (
        ("32 × 32, 21 layers, global pool", 32, False, 100),
        ("32 × 32, Myrtle-5", 32, True, 100),
        ("128 × 128, 21 layers, global pool", 128, False, 100),
        ("128 × 128, Myrtle-5", 128, True, 1000),
    ):
        overhead = harness.in_fresh_process(memory_overhead, side, is_myrtle)
        target(f"{title}: extra memory", overhead, " MB", high=limit)
    with threadpool_limits(1):
        alone = seconds_per_entry("myrtle", images)
    harness.speedup("two threads against one", seconds_per_entry("myrtle", images), alone, 1.7)
    kernel = NETWORKS["myrtle"].ntk(dtype="float32")
    two, one = (on_cluster(kernel, images[:160], workers) for workers in (2, 1))
    harness.speedup("two Dask workers against one", two, one, 1.7)
    delay = harness.interrupt_delay(partial(NETWORKS["pool"].ntk(), images[:64]))
    target("answer to Ctrl-C", 1e3 * delay, " ms", high=200)


def float32_errors() -> None:
    harness.header("largest relative error in float32", *TITLES.values())
    for name, title in datasets.IMAGES.items():
        images = datasets.images(name)[0][:16] / 255  # black stays 0
        sides = (32 - images.shape[1]) // 2
        images = np.pad(images, [(0, 0), (sides, sides), (sides, sides), (0, 0)])
        images = np.broadcast_to(images, (len(images), *SHAPE))
        errors = [
            relative_error(network.ntk(dtype="float32")(images), network.ntk()(images))
            for network in NETWORKS.values()
        ]
        harness.row(title, *(f"{error:.0e}" for error in errors))


def run() -> None:
    images = standardized("cifar10", 512)
    harness.targets()
    times = speed_and_error(images)
    memory_and_cores(images)
    print()
    float32_errors()
    per_value = "; ".join(
        f"{TITLES[name]} {1e9 * times[name] / VALUES[name]:.2f}" for name in times
    )
    limit = 1e9 * MULTIPLICATIONS * multiplication_seconds()
    print(f"\nNanoseconds per value and layer: {per_value}. The processor's limit is {limit:.2f}.")
