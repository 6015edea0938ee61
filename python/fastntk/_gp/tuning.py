"""Find the prior of the highest evidence, by gp.Tune."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.interface import adapt
from .._kernels.known import KnownEntries
from .._kernels.ntk import NeuralTangentKernel, tuned_ntk
from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util.typing import Floats, Rows
from .controls import Controls
from .observations import Observations
from .prior import Prior


class Space(Protocol):
    """The kernels to choose from, each with any amplitude."""

    @property
    def any_bias(self) -> bool:
        """Whether the NTK's bias is tuned, which takes a second amplitude."""

    @property
    def known(self) -> KnownEntries | None:
        """The matrix of the only kernel, if that is kept."""

    def arguments(self, X: Rows) -> Arguments:
        """Describe it to the core, for rows like X."""

    def chosen(self, settings: Floats) -> Kernel:
        """Return the kernel with the depth, bias and input bias that the core chose."""


class GivenKernel(NamedTuple):
    """The multiples of one kernel."""

    kernel: Kernel
    any_bias: bool = False
    known: KnownEntries | None = None

    def arguments(self, X: Rows) -> Arguments:
        return ("given", *adapt(self.kernel, known=self.known).describe(X).arguments)

    def chosen(self, settings: Floats) -> Kernel:
        return self.kernel


class AnyNTK(NamedTuple):
    """NeuralTangentKernels. Without candidates or a bias, the core looks for them."""

    depths: Sequence[int] = ()
    input_biases: Sequence[float] = ()
    bias: float | None = None
    scales: Floats | None = None
    origin: Floats | None = None

    @property
    def any_bias(self) -> bool:
        return self.bias is None

    @property
    def known(self) -> None:
        return None

    def arguments(self, X: Rows) -> Arguments:
        depths = np.array(self.depths, np.int64)
        input_biases = np.array(self.input_biases, float)
        vectors = map(tables.optional_vector, (self.scales, self.origin))
        return ("any relu", depths, input_biases, tables.optional(self.bias), *vectors)

    def chosen(self, settings: Floats) -> Kernel:
        depth, bias, input_bias = settings.tolist()
        return tuned_ntk(int(depth), bias, input_bias, self.scales, self.origin)


class Tuned(NamedTuple):
    """A prior, with the `Amplitudes` and the `LogEvidence` of gp.Tuned."""

    prior: Prior
    any_bias: bool
    amplitudes: Floats
    log_evidence: float


class Start(NamedTuple):
    """An earlier optimum: its kernel, and the `Amplitudes` of gp.Tuned if they are known."""

    kernel: Kernel
    amplitudes: Floats

    def arguments(self) -> Arguments:
        """Describe it to the core."""
        if type(self.kernel) is not NeuralTangentKernel:
            return (True, 0, 0.0, self.amplitudes)
        return (True, int(self.kernel.depth), float(self.kernel.input_bias), self.amplitudes)


def tune(
    data: Observations,
    space: Space,
    noise: float | None,
    controls: Controls,
    *,
    vecchia: bool = False,
    rough: bool = False,
    keep_signal: bool = False,
    start: Start | None = None,
) -> Tuned:
    """Maximise the evidence over a space, and over the noise if that is None; see gp.Method."""
    amplitudes = np.empty(2 + space.any_bias)
    summary, settings = np.empty((2, 3))
    with controls.progress() as progress:
        call(
            "tune",
            progress,
            *data.arguments(),
            tables.optional(noise),
            *space.arguments(data.X),
            vecchia,
            float(controls.budget),
            rough,
            keep_signal,
            *((False,) if start is None else start.arguments()),
            *controls.sampler.arguments(),
            *map(Out, (amplitudes, summary, settings)),
        )
    amplitude, noise_found, log_evidence = summary.tolist()
    kernel = space.chosen(settings)
    factor = adapt(kernel, known=space.known).factor
    prior = Prior(amplitude / factor, kernel, noise_found, known=space.known)
    return Tuned(prior, space.any_bias, amplitudes, log_evidence)
