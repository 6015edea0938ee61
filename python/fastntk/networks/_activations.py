"""Activations, each with its derivative and its dual."""

import dataclasses
import math
import numbers
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._native.abi import Out
from .._native.call import LONG, Arguments, call
from .._native.host import Function
from .._util import checks
from .._util.pickling import without_default_options
from .._util.typing import Data, Floats

# The numbers of network.ActivationKind.
_KINDS = {"relu": 1, "leaky_relu": 2, "abs": 3, "erf": 4, "sin": 5, "gelu": 6, "tanh": 7}
_KINDS |= {"sign": 10, "cos": 11, "rbf": 12, "exp": 13, "silu": 14}
_CUSTOM, _BY_DUAL = 8, 9
#: The names of those without a closed form.
BY_SERIES = ("tanh", "silu")
#: Describes no activation to the core.
NO_ACTIVATION: Arguments = (0, 0.0, 1.0, 0.0)
_SLOPES = {"relu": 0.0, "leaky_relu": 0.01, "abs": -1.0}


#: Takes p, q and c, as `Activation.dual` does.
Dual = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]


class _Smooth(NamedTuple):
    function: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]


def _gaussian(u: Floats) -> Floats:
    return np.exp(-u * u / 2) / math.sqrt(2 * math.pi)


_SMOOTH = {
    "erf": _Smooth(special.erf, lambda u: 2 / math.sqrt(math.pi) * np.exp(-u * u)),
    "sin": _Smooth(np.sin, np.cos),
    "gelu": _Smooth(lambda u: u * special.ndtr(u), lambda u: special.ndtr(u) + u * _gaussian(u)),
    "tanh": _Smooth(np.tanh, lambda u: 1 - np.tanh(u) ** 2),
    "sign": _Smooth(np.sign, np.zeros_like),
    "cos": _Smooth(np.cos, lambda u: -np.sin(u)),
    "rbf": _Smooth(
        lambda u: math.sqrt(2) * np.sin(math.sqrt(2) * u + math.pi / 4),
        lambda u: 2 * np.cos(math.sqrt(2) * u + math.pi / 4),
    ),
    "exp": _Smooth(np.exp, np.exp),
    "silu": _Smooth(
        lambda u: u * special.expit(u), lambda u: special.expit(u) * (1 + u * special.expit(-u))
    ),
}


@dataclasses.dataclass(frozen=True)
class Activation:
    """The activation φ(u) = scale·function(rate·u).

    Parameters
    ----------
    function : str or callable
        "relu", "leaky_relu", "abs", "erf", "gelu", "sin", "cos", "exp", "sign" and "rbf" have
        closed forms. "tanh", "silu" and any callable that maps an array to an array go by a
        Hermite series. "rbf" is √2·sin(√2·u + π/4), which gives a Gaussian kernel. The derivative
        of "sign" counts as 0, so the layers before it do not train.
    slope : float, optional
        For "leaky_relu", its slope below zero; by default 0.01.
    scale : float, default=1
        A positive factor.
    given_dual : callable, optional
        See `from_dual`.
    rate : float, default=1
        A positive factor on the argument.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Activation
    >>> leaky = Activation("leaky_relu", slope=0.2)
    >>> leaky([-1, 2])
    array([-0.2,  2. ])
    >>> kernel = Network.dense(activation=leaky).ntk()
    """

    function: str | Callable[[Floats], Floats] | None
    slope: float | None = None
    scale: float = 1.0
    given_dual: Dual | None = dataclasses.field(default=None, repr=False)
    rate: float = dataclasses.field(default=1.0, kw_only=True)

    __getstate__ = without_default_options

    @classmethod
    def from_dual(
        cls, dual: Dual, function: Callable[[Floats], Floats] | None = None
    ) -> "Activation":
        """Return an activation that is known by its dual.

        In dense networks and skeletons, its kernels are as exact as that formula, and about as slow as NumPy.

        Parameters
        ----------
        dual : callable
            Does what `Activation.dual` does: from arrays p, q and c, it returns
            E[φ(u) φ(v)] and E[φ'(u) φ'(v)].
        function : callable, optional
            φ itself. A `FiniteNetwork` needs it, and so do serial and recurrent networks, which take
            its Hermite series.

        Returns
        -------
        Activation

        Examples
        --------
        >>> from fastntk import Network
        >>> from fastntk.networks import Activation
        >>> square = Activation.from_dual(lambda p, q, c: (p * q + 2 * c**2, 4 * c))
        >>> Network.dense(1, square).nngp()([[1.0]])
        array([[3.]])
        """
        return cls(function, given_dual=dual)

    def __post_init__(self) -> None:
        if self.given_dual is not None:
            if not callable(self.given_dual) or not (
                self.function is None or callable(self.function)
            ):
                raise TypeError("A dual must be a callable, and so must any function beside it.")
        elif not callable(self.function) and self.function not in tuple(_KINDS):
            raise ValueError(
                f"Unknown activation {self.function!r}; use a callable or one of: {', '.join(_KINDS)}."
            )
        if self.slope is not None:
            if self.function != "leaky_relu":
                raise ValueError("slope belongs to 'leaky_relu' only; leave it out.")
            if not (isinstance(self.slope, numbers.Real) and -1 <= self.slope <= 1):
                raise ValueError(f"slope must be a number from -1 to 1, not {self.slope!r}.")
        checks.real(self.scale, "scale", positive=True)
        checks.real(self.rate, "rate", positive=True)

    @property
    def _kink(self) -> float | None:
        """The slope below zero, if the function is linear on each side of it."""
        if self.slope is not None:
            return float(self.slope)
        return _SLOPES.get(self.function) if isinstance(self.function, str) else None

    def _unscaled(self, u: Floats) -> Floats:
        if self.function is None:
            raise ValueError(
                "This activation is known only by its dual; give from_dual the function too."
            )
        if self._kink is not None:
            return np.where(u > 0, u, self._kink * u)
        return self.function(u) if callable(self.function) else _SMOOTH[self.function].function(u)

    def __call__(self, u: Data) -> Floats:
        """Return φ(u).

        Parameters
        ----------
        u : array of any shape

        Returns
        -------
        ndarray of that shape

        Examples
        --------
        >>> from fastntk.networks import Activation
        >>> Activation("abs")([-1, 2])
        array([1., 2.])
        """
        return self.scale * self._unscaled(self.rate * checks.floats(u, "u"))

    def derivative(self, u: Data) -> Floats:
        """Return φ'(u); for a callable, by central differences, to about 1e-10.

        Parameters
        ----------
        u : array of any shape

        Returns
        -------
        ndarray of that shape

        Examples
        --------
        >>> from fastntk.networks import Activation
        >>> Activation("abs").derivative([-3, 2])
        array([-1.,  1.])
        """
        u = checks.floats(u, "u")
        if self._kink is not None:
            return self.scale * self.rate * np.where(u > 0, 1.0, self._kink)
        if not isinstance(self.function, str):
            return (self(u + 1e-5) - self(u - 1e-5)) / 2e-5
        return self.scale * self.rate * _SMOOTH[self.function].derivative(self.rate * u)

    def dual(self, p: Data, q: Data, c: Data) -> tuple[Floats, Floats]:
        """Return E[φ(u) φ(v)] and E[φ'(u) φ'(v)], for Gaussians u and v of mean 0.

        Parameters
        ----------
        p, q : array
            The variances of u and of v.
        c : array
            Their covariance. The three broadcast against each other.

        Returns
        -------
        values, slopes : ndarray
            The two expectations.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk.networks import Activation
        >>> np.round(Activation("relu").dual(4, 4, 4), 9)
        array([2. , 0.5])
        """
        return self._dual(p, q, c, with_gains=True)

    def _dual(self, p: Data, q: Data, c: Data, *, with_gains: bool) -> tuple[Floats, Floats]:
        given = map(checks.floats, (p, q, c), "pqc")
        pairs = np.array(np.broadcast_arrays(*given), order="C")
        products = np.empty(pairs.shape[1:])
        gains = np.empty(products.shape if with_gains else 0)
        work = 1e5 * products.size if isinstance(self.function, str) else LONG
        call(
            "dual", *self._arguments(), Out(products), Out(gains), *pairs.reshape(3, -1), work=work
        )
        return products, gains

    def normalized(self) -> "Activation":
        """Return this activation, scaled so that E[φ(u)²] = 1 for a standard normal u.

        Returns
        -------
        Activation

        Examples
        --------
        >>> from fastntk.networks import Activation
        >>> round(Activation("relu").normalized().scale ** 2, 9)
        2.0
        """
        power, _ = self._dual(1, 1, 1, with_gains=False)
        return dataclasses.replace(self, scale=self.scale / math.sqrt(power))

    @property
    def _name(self) -> str:
        return str(getattr(self.function or self.given_dual, "__name__", self.function))

    def _arguments(self, prefers_function: bool = False) -> Arguments:
        """Describe it to the core, as `activation` in ntkcore/binding/networks.go reads it."""
        factors = (float(self.scale), 0.0 if self.rate == 1 else float(self.rate))
        if self.given_dual is not None and not (prefers_function and self.function):
            return (_BY_DUAL, 0.0, *factors, Function(self._evaluate_dual))
        if not isinstance(self.function, str):
            return (_CUSTOM, 0.0, *factors, Function(self._evaluate))
        slope = self._kink if self.function == "leaky_relu" else 0.0
        return (_KINDS[self.function], slope or 0.0, *factors)

    def _evaluate(self, points: Floats, result: Floats) -> None:
        values = np.asarray(self._unscaled(points.copy()), dtype=float)
        if values.shape != points.shape:
            raise ValueError("The activation must map an array to finite values of the same shape.")
        result[:] = values

    def _evaluate_dual(
        self, p: Floats, q: Floats, c: Floats, products: Floats, gains: Floats
    ) -> None:
        assert self.given_dual is not None
        found = self.given_dual(p.copy(), q.copy(), c.copy())
        if not (isinstance(found, tuple | list) and len(found) == 2):
            raise ValueError(
                "A dual must return a pair of arrays: E[φ(u) φ(v)] and E[φ'(u) φ'(v)]."
            )
        products[:], gains[:] = found


#: Wherever an activation is asked for, its name or a callable will do.
ActivationLike = Activation | str | Callable[[Floats], Floats]


def as_activation(value: ActivationLike) -> Activation:
    return value if isinstance(value, Activation) else Activation(value)
