"""Arrays and PIL images of any size, as images of one working shape."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from .._native import tables
from .._util import checks, memory
from .._util.typing import Data, Floats
from .items import Items, listed

Shape = tuple[int, int, int]  # height, width and channels

_WORKING_PIXELS = 32 * 32
_MOST_PIXELS = 64 * 64  # views.MostPixels
_USUAL_CHANNELS = 4  # up to RGBA


def size_setting(size: Data) -> tuple[int, int] | None:
    """Check an estimator's `image_size`. "auto" gives None."""
    if isinstance(size, str) and size == "auto":
        return None
    sides = [checks.whole(side, "image_size", 1) for side in np.ravel(size).tolist()]
    if len(sides) not in (1, 2) or sides[0] * sides[-1] > _MOST_PIXELS:
        raise ValueError(
            f"image_size must be 'auto', a side, or a height and a width, of at most "
            f"{_MOST_PIXELS:,} pixels, but is {size!r}."
        )
    return sides[0], sides[-1]


def working_shape(X: Sequence[Data], channels: str, size: tuple[int, int] | None) -> Shape:
    """Return the shape at which to fit some images: by default the typical one, if that is small enough."""
    shapes = np.array([_shape_of(image, at, channels) for at, image in enumerate(X)])
    height, width = size or np.median(shapes[:, :2], axis=0).round().astype(int).tolist()
    if size is None and height * width > _WORKING_PIXELS:
        # The networks' stride and pools divide multiples of 8.
        eighths = round(math.sqrt(_WORKING_PIXELS * height / width) / 8)
        height = min(8 * max(eighths, 1), height, _WORKING_PIXELS // 8)
        width = min(8 * (_WORKING_PIXELS // height // 8), width)
    return height, width, int(shapes[:, 2].max())


def as_list(X: Data, fitted: Shape | None = None) -> Sequence[Data]:
    """Return the images in X, which must not be a single one."""
    if isinstance(X, Image.Image):
        raise TypeError("X must be a list of images; put a single one in a list.")
    shape = tuple(getattr(X, "shape", ()))
    if fitted is not None and len(shape) == 3 and (*shape[1:], 1) != fitted:
        has_last = shape[2] == fitted[2] and shape[2] <= _USUAL_CHANNELS < fitted[1]
        if has_last or shape[0] == fitted[2] > 1:
            raise ValueError(
                f"X has shape {shape}, which looks like a single image; put it in a list. "
                "If these are several grey ones, pass list(X)."
            )
    return listed(X, "images")


def read(X: Sequence[Data], shape: Shape, channels: str) -> Items:
    """Return the images at this shape. They keep their type, unless any has to be scaled."""
    rows = np.zeros((len(X), math.prod(shape)), bool)
    for at, image in enumerate(X):
        pixels = _pixels(image, at, channels, shape[2])
        if pixels.shape[2] not in (1, shape[2]):
            raise ValueError(
                f"Image {at} has {pixels.shape[2]} channels, but others, or the fitted ones, have "
                f"{shape[2]}; convert all to one mode. Only grey ones may stand among others."
            )
        if pixels.shape[:2] != shape[:2]:
            pixels = _resized(pixels, at, shape[0], shape[1])
        if not np.can_cast(pixels.dtype, rows.dtype):
            rows = _widened(rows, at, np.promote_types(pixels.dtype, rows.dtype))
        rows[at].reshape(shape)[:] = pixels
    return Items(("images", *shape, *tables.rows(rows)), len(X))


def _widened(rows: NDArray[Any], filled: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    memory.require(dtype.itemsize * rows.size, f"{len(rows):,} images", "Pass fewer at a time.")
    wider = np.empty(rows.shape, dtype)
    wider[:filled] = rows[:filled]
    return wider


def _shape_of(image: Data, at: int, channels: str) -> tuple[int, ...]:
    if isinstance(image, Image.Image):  # its pixels may not have been read yet
        return image.height, image.width, 1 if _is_grey(image) else 3
    return _pixels(image, at, channels, None).shape


def _is_grey(image: Image.Image) -> bool:
    return Image.getmodebase(image.mode) == "L" and image.mode != "P"


def _from_pil(image: Image.Image) -> NDArray[Any]:
    """Return the pixels as a viewer shows them: upright, and on white where they are transparent."""
    upright = ImageOps.exif_transpose(image) or image
    is_grey = _is_grey(upright)
    if upright.has_transparency_data:
        white = Image.new("RGBA", upright.size, "white")
        upright = Image.alpha_composite(white, upright.convert("RGBA"))
    is_deep = upright.mode.startswith(("I", "F"))
    return np.asarray(upright if is_deep else upright.convert("L" if is_grey else "RGB"))


def _pixels(image: Data, at: int, channels: str, fitted_channels: int | None) -> NDArray[Any]:
    """Return one image, with the channels last."""
    if isinstance(image, Image.Image):
        return np.atleast_3d(_from_pil(image))
    if isinstance(image, str | os.PathLike):
        raise TypeError(f"Image {at} is the path {image!r}; open it, say with PIL.Image.open.")
    pixels = np.asarray(checks.present(image, f"Image {at}"))
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"Image {at} must hold real numbers, not {pixels.dtype}; fix or drop it.")
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise ValueError(
            f"Image {at} has shape {pixels.shape}, but needs a height, a width and any channels. "
            "Reshape flattened images, and put a single one in a list."
        )
    if pixels.ndim == 3 and _has_channels_first(pixels.shape, at, channels, fitted_channels):
        return np.moveaxis(pixels, 0, 2)
    return np.atleast_3d(pixels)


def _has_channels_first(shape: tuple[int, ...], at: int, channels: str, fitted: int | None) -> bool:
    first, middle, last = shape
    if channels != "auto":
        return channels == "first"
    if fitted is not None and (first == fitted) != (last == fitted):
        return first == fitted
    if min(first, last) <= _USUAL_CHANNELS:
        return last > _USUAL_CHANNELS
    if 2 * min(first, last) <= min(middle, max(first, last)):
        return first < last
    raise ValueError(
        f"Image {at} has shape {shape}, which leaves open whether its channels come first or last; "
        "say so with channels='first' or channels='last'."
    )


def _resized(pixels: NDArray[Any], at: int, height: int, width: int) -> Floats:
    """Scale each channel with Pillow, whose float32 gets it without its offset and unit."""
    resized = np.empty((height, width, pixels.shape[2]))
    for channel in range(pixels.shape[2]):
        plane = pixels[:, :, channel]
        low, high = float(plane.min()), float(plane.max())
        if not math.isfinite(high - low):
            raise ValueError(
                f"Image {at} contains NaN or infinity; fill those pixels, or drop the image."
            )
        unit = (high - low) or 1.0
        scaled = Image.fromarray(((plane - np.float64(low)) / unit).astype(np.float32))
        small = scaled.resize((width, height), Image.Resampling.BILINEAR)
        resized[:, :, channel] = low + unit * np.asarray(small, np.float64)
    return resized
