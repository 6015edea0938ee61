"""Write a half-finished file of `gram`: `python tests/stored/write_gram.py NAME`.

Never rewrite the file of a released format. `test_resumes_a_stored_file` has the same
kernel and rows.
"""

import contextlib
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from fastntk import Network, NeuralTangentKernel, gram
from fastntk._kernels.blocks import Matrix
from fastntk._kernels.gram_file import GramFile
from sklearn.gaussian_process.kernels import WhiteKernel

SIDE = 16  # smaller than gram would choose, to keep the file small
FINISHED_BLOCKS = 4  # of 10

KERNEL = 2 * NeuralTangentKernel(2, 0.5) + Network.dense(2, "erf", 1.1, 0.2).ntk() + WhiteKernel()
ROWS = (np.arange(150).reshape(50, 3) ** 2 % 101 - 50) / 32  # exact on every platform


def write(path):
    finish = GramFile.finish

    def finish_or_interrupt(file, block):
        finish(file, block)
        if block.number + 1 == FINISHED_BLOCKS:
            raise KeyboardInterrupt

    with (
        mock.patch.object(Matrix, "block_side", return_value=SIDE),
        mock.patch.object(GramFile, "finish", finish_or_interrupt),
        contextlib.suppress(KeyboardInterrupt),
    ):
        gram(KERNEL, ROWS, out=path)


if __name__ == "__main__":
    path = Path(__file__).with_name(sys.argv[1] + ".npy")
    if path.exists():
        raise FileExistsError(path)
    write(path)
