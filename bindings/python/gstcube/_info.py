"""What a stream of frames looks like: the fields of its caps."""

import math
import os
import weakref
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from gstcube import _core
from gstcube._errors import FrameError
from gstcube._watch import Watch

# Each format's NumPy type, and DLPack's type code and bits.
FORMATS: dict[str, tuple[np.dtype[Any], tuple[int, int]]] = {
    "U8": (np.dtype("u1"), (1, 8)),
    "U16": (np.dtype("u2"), (1, 16)),
    "S16": (np.dtype("i2"), (0, 16)),
    "U32": (np.dtype("u4"), (1, 32)),
    "S32": (np.dtype("i4"), (0, 32)),
    "F16": (np.dtype("f2"), (2, 16)),
    "F32": (np.dtype("f4"), (2, 32)),
    "F64": (np.dtype("f8"), (2, 64)),
}

# For how many shapes, descriptions and streams an object keeps what it has made.
KEPT = 32

StrPath = str | os.PathLike[str]


class Description(TypedDict, total=False):
    """What can be said of an array's bands and samples. None says nothing."""

    wavelengths: ArrayLike | StrPath | None
    """In nm; or text as for `cudaimagesrc`, such as "400..1000" or a header's path."""
    fwhm: ArrayLike | None
    band_names: Sequence[str] | None
    bad_bands: ArrayLike | str | None
    """A mask that is true where a band is bad; or text, such as "1,5..9,1350..1450nm"."""
    no_data: float | None
    scale: float | None
    """A stored sample divided by this is its value."""
    class_names: Sequence[str] | None


def strides_of(layout: str, lines: int, samples: int, bands: int) -> tuple[int, int, int]:
    """In samples, along (lines, samples, bands)."""
    if layout == "bip":
        return samples * bands, bands, 1
    if layout == "bil":
        return samples * bands, 1, samples
    return samples, 1, samples * lines


class Info:
    """Never changes. Equal ones are the same object, so they are cheap as keys."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.dtype, self.kind = FORMATS[fields["format"]]
        self.layout: str = fields["layout"]
        self.width: int = fields["width"]
        self.height: int = fields["height"]
        self.bands: int = fields["bands"]
        self.line_size = self.width * self.bands * self.dtype.itemsize


_infos: weakref.WeakValueDictionary[frozenset[Any], Info] = weakref.WeakValueDictionary()


def info_of(fields: dict[str, Any]) -> Info:
    return _infos.setdefault(frozenset(fields.items()), Info(fields))


def wavelengths_text(wavelengths: ArrayLike | StrPath) -> str:
    """As for `cudaimagesrc`, so that the library checks them."""
    if isinstance(wavelengths, str | os.PathLike):
        return os.fspath(wavelengths)
    return ",".join(map(repr, np.asarray(wavelengths, float).ravel().tolist()))


# Each keyword and its value; a vector of numbers is its type and its bytes.
Frozen = list[tuple[Any, ...]]


def freeze(description: Mapping[str, Any]) -> Frozen:
    """A key that changes when an array in the description does. This runs for every frame."""
    items: Frozen = []
    for name, value in description.items():
        if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "biuf":
            items.append((name, value.dtype, value.tobytes()))
        elif value is not None:
            value = value.tolist() if hasattr(value, "tolist") else value
            items.append((name, tuple(value) if isinstance(value, (list, range)) else value))
    return items


def _thaw(description: Frozen) -> dict[str, Any]:
    return {
        name: np.frombuffer(parts[1], parts[0]).tolist() if len(parts) == 2 else parts[0]
        for name, *parts in description
    }


def _vector(name: str, items: Any, bands: int) -> tuple[Any, ...]:
    if not isinstance(items, tuple | list):
        raise TypeError(f"{name} must be a sequence, not {type(items).__name__}")
    if name != "class_names" and len(items) != bands:
        raise FrameError(
            f"{name} has {len(items)} items for {bands} bands; give one for each, and an array "
            "whose axes are (lines, samples, bands)"
        )
    return tuple(items)


def _numbers(name: str, value: Any, bands: int) -> tuple[float, ...]:
    numbers = tuple(map(float, _vector(name, value, bands)))
    if not all(map(math.isfinite, numbers)):
        raise FrameError(f"{name} must be finite numbers")
    return numbers


def _bad_numbers(value: Any, bands: int) -> tuple[int, ...]:
    # Numbers could count from 0 or from 1, and in ENVI's bbl a 1 is a good band.
    if np.asarray(value).dtype != bool:
        raise TypeError(
            "bad_bands must be a mask of bools that is true where a band is bad, or text such as "
            '"1,5..9,1350..1450nm", which counts from 1'
        )
    return tuple(i + 1 for i, bad in enumerate(_vector("bad_bands", value, bands)) if bad)


def _describe(base: Info, description: dict[str, Any]) -> Info:
    """The info with `base`'s fields, and what the description says in their place."""
    fields, bands = dict(base.fields), base.bands
    texts: dict[str, str] = {}
    for name, value in description.items():
        field = name.replace("_", "-")
        if name in ("wavelengths", "bad_bands") and isinstance(value, str | os.PathLike):
            texts[name] = os.fspath(value)
        elif name == "wavelengths":
            texts[name] = wavelengths_text(_numbers(name, value, bands))
        elif name == "fwhm":
            fields[field] = _numbers(name, value, bands)
        elif name in ("band_names", "class_names"):
            fields[field] = tuple(map(str, _vector(name, value, bands)))
        elif name == "bad_bands":
            fields[field] = _bad_numbers(value, bands)
        elif name in ("no_data", "scale"):
            fields[field] = float(value)
        else:
            raise TypeError(f"unexpected keyword argument {name!r}")
    return info_of(_core.describe(fields, texts.get("wavelengths"), texts.get("bad_bands")))


class Describer:
    """Remembers its answers, since the same is said of frame after frame."""

    def __init__(self) -> None:
        self._known: tuple[tuple[Info, Frozen, Info], ...] = ()
        self.watch = Watch()

    def describe(self, base: Info, description: Mapping[str, Any]) -> Info:
        frozen = freeze(description)
        if self.watch.stamps and monotonic() >= self.watch.due and self.watch.has_changed():
            self._known = ()
        # Comparing wavelengths is much faster than hashing them.
        for known_base, known, info in self._known:
            if known_base is base and known == frozen:
                return info
        if isinstance(path := description.get("wavelengths"), str | os.PathLike):
            self.watch.add([os.fspath(path)])
        info = _describe(base, _thaw(frozen))
        self._known = (base, frozen, info), *self._known[: KEPT - 1]
        return info
