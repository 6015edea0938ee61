"""Kernels on the unit sphere: their profile in the angle, and their eigenvalues."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import comb, roots_legendre
from sklearn.gaussian_process.kernels import Kernel

from ._kernels.sphere import at_angles
from ._util import checks
from ._util.typing import Floats, Ints

__all__ = ["AngleProfile", "Spectrum", "angle_profile", "sphere_spectrum"]


class AngleProfile(NamedTuple):
    """A kernel between unit rows, against their angle.

    Attributes
    ----------
    angles : ndarray
        From 0 to π.
    values : ndarray

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.spectrum import angle_profile
    >>> angles, values = angle_profile(NeuralTangentKernel())
    >>> print(angles[0], values[0].round(9))
    0.0 1.0
    """

    angles: Floats
    values: Floats


class Spectrum(NamedTuple):
    """A kernel's eigenvalues on the sphere.

    Attributes
    ----------
    degrees : ndarray of int
        Of the spherical harmonics.
    eigenvalues : ndarray
        That of each degree. Those lost in rounding are exactly 0.
    multiplicities : ndarray
        How often each occurs.
    decay : float or None
        The p for which the higher half of the positive eigenvalues falls as degree^-p. None
        if they are too few to tell: that takes degrees beyond twice the dimension.

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.spectrum import sphere_spectrum
    >>> sphere_spectrum(NeuralTangentKernel(), dim=3, max_degree=3).multiplicities
    array([1., 3., 5., 7.])
    """

    degrees: Ints
    eigenvalues: Floats
    multiplicities: Floats
    decay: float | None


def _values(kernel: Kernel | Callable[[Floats], Floats], angles: Floats, dim: int) -> Floats:
    if isinstance(kernel, Kernel):
        values = at_angles(kernel, angles, dim)
        plane = np.linalg.qr(np.random.default_rng(0).normal(size=(dim, 2)))[0].T
        rotated = at_angles(kernel, angles, dim, plane)
        if np.max(abs(rotated - values)) > 1e-6 * np.max(abs(values)):
            raise ValueError(
                f"{kernel} does not depend on the cosine alone; use an isotropic kernel."
            )
    elif callable(kernel):
        values = np.asarray(kernel(np.cos(angles)), dtype=float)
    else:
        raise TypeError(
            f"kernel must be a scikit-learn kernel or a function of the cosine, not {kernel!r}."
        )
    if values.shape != angles.shape or not np.isfinite(values).all():
        raise ValueError("The kernel must give one finite value for each cosine in [-1, 1].")
    return values


def angle_profile(
    kernel: Kernel | Callable[[Floats], Floats], dim: int = 2, n_angles: int = 200
) -> AngleProfile:
    """Evaluate a kernel on the sphere, at angles from 0 to π.

    Parameters
    ----------
    kernel : Kernel or callable
        A scikit-learn kernel, or a function of an array of cosines.
    dim : int, default=2
        The sphere lies in R^dim.
    n_angles : int, default=200

    Returns
    -------
    AngleProfile

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.spectrum import angle_profile
    >>> profile = angle_profile(NeuralTangentKernel(), n_angles=3)
    >>> profile.values.round(2)
    array([1.  , 0.27, 0.17])
    """
    angles = np.linspace(0, np.pi, checks.whole(n_angles, "n_angles", 2))
    return AngleProfile(angles, _values(kernel, angles, checks.whole(dim, "dim", 2)))


def sphere_spectrum(
    kernel: Kernel | Callable[[Floats], Floats], dim: int, max_degree: int
) -> Spectrum:
    """Return a kernel's eigenvalues under the uniform measure on the sphere in R^dim.

    With P the Gegenbauer polynomial of a degree, scaled to P(1) = 1, its eigenvalue
    is the mean of k(t) P(t) over the cosines t of random pairs (Funk and Hecke).
    Summed with their multiplicities over all degrees, the eigenvalues give k(1).

    Parameters
    ----------
    kernel : Kernel or callable
        A scikit-learn kernel, or a function of an array of cosines.
    dim : int
    max_degree : int

    Returns
    -------
    Spectrum

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.spectrum import sphere_spectrum
    >>> round(sphere_spectrum(NeuralTangentKernel(), dim=3, max_degree=100).decay)
    3
    """
    dim = checks.whole(dim, "dim", 2, 5000)
    top = checks.whole(max_degree, "max_degree", 0, 2000)
    degrees = np.arange(top + 1)
    multiplicities = comb(degrees + dim - 2, dim - 2) + comb(degrees + dim - 3, dim - 2)
    if not np.isfinite(multiplicities).all():
        raise ValueError(
            f"The multiplicities overflow float64 in {dim} dimensions; lower max_degree."
        )

    # Integrate over the angle, in which the cusps at cosine ±1 are smooth.
    nodes, weights = roots_legendre(2 * top + dim + 400)
    angles = (nodes + 1) * np.pi / 2
    weights = weights * np.sin(angles) ** (dim - 2)
    weights /= weights.sum()
    values = _values(kernel, angles, dim)
    noise = 1e-12 * np.max(abs(values))
    eigenvalues = np.zeros(top + 1)
    for degree, polynomial in enumerate(_gegenbauer(np.cos(angles), dim, top)):
        eigenvalue = np.sum(weights * values * polynomial)
        if abs(eigenvalue) > noise * np.sum(weights * abs(polynomial)):
            eigenvalues[degree] = eigenvalue
    return Spectrum(degrees, eigenvalues, multiplicities, _decay(eigenvalues, dim))


def _gegenbauer(cosines: Floats, dim: int, top: int) -> Iterator[Floats]:
    """Yield the polynomials of degree 0 to `top`, scaled to P(1) = 1."""
    current = np.ones_like(cosines)
    following = cosines
    for j in range(top + 1):
        yield current
        beyond = ((2 * j + dim) * cosines * following - (j + 1) * current) / (j + dim - 1)
        current, following = following, beyond


def _decay(eigenvalues: Floats, dim: int) -> float | None:
    # Even and odd degrees follow different curves, and either may vanish.
    for parity in (2, 1):
        degrees = np.arange(parity, len(eigenvalues), 2)
        degrees = degrees[eigenvalues[degrees] > 0]
        if len(degrees) >= 3 and degrees[-1] >= 2 * dim:
            tail = degrees[math.ceil(len(degrees) / 2) - 1 :]
            # The shift removes the power law's leading correction.
            shifted = tail + dim / 2 - 1
            slope, _ = np.polyfit(np.log(shifted), np.log(eigenvalues[tail]), 1)
            return -float(slope)
    return None
