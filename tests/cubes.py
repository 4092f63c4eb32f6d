"""Makes cubes and the files that ops need, plays them, and compares with the reference."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import envi
import reference
from reference import FORMATS, Cube

SHAPE = (5, 37, 24)
# The stored values of no light and of full light, chosen to use each format's high bits and sign.
LEVELS = {
    "U8": (10, 250),
    "U16": (2000, 65000),
    "S16": (-9000, 32000),
    "U32": (1e8, 4.2e9),
    "S32": (-6e8, 2.1e9),
    "F16": (-0.1, 3),
    "F32": (0.05, 1),
    "F64": (-20, 900),
}


def materials(rng, count, wavelengths):
    """Smooth spectra between 0.1 and 0.9, distinct from each other."""
    phase, period = rng.uniform(0, 7, (2, count, 1)), rng.uniform(15, 120, (2, count, 1))
    return 0.5 + 0.2 * np.sin(phase + wavelengths / period).sum(axis=0)


def scene(shape=SHAPE, format="U16", layout="bil", *, spectra=5, seed=0, wavelengths=None):
    """Returns a raw scan, and writes dark.hdr, white.hdr, library.csv and weights.csv for it."""
    rng = np.random.default_rng(seed)
    lines, width, bands = shape
    if wavelengths is None:
        wavelengths = np.linspace(400, 975, bands).round(3)
    library = materials(rng, spectra, wavelengths)
    reflectance = library[rng.integers(spectra, size=(lines, width))]
    reflectance += rng.normal(size=shape) * rng.uniform(0, 0.1, (lines, width, 1))
    reflectance *= rng.uniform(0.5, 1, (lines, width, 1))

    low, high = LEVELS[format]
    dark = low + (high - low) * rng.uniform(0, 0.03, (lines + 2, width, bands))
    white = high - (high - low) * rng.uniform(0, 0.2, (lines + 1, width, bands))
    for name, level in ("dark", dark), ("white", white):
        stored = level.astype(np.float32 if format == "F16" else FORMATS[format])
        envi.write(f"{name}.hdr", stored, layout, wavelength=wavelengths)
    envi.write_csv("library.csv", wavelengths, {f"m{i}": s for i, s in enumerate(library)})
    weights = {f"w{i}": rng.normal(size=bands + 1) for i in range(spectra)}
    envi.write_csv("weights.csv", [*wavelengths, "bias"], weights)

    raw = dark.mean(axis=0) + (white.mean(axis=0) - dark.mean(axis=0)) * reflectance.clip(0.01, 1)
    return Cube(raw.astype(FORMATS[format]), format, layout, wavelengths)


def pixels(rows, format="F32", **fields):
    """A cube of one line, with a pixel for each of `rows`."""
    return Cube(np.array([rows], FORMATS[format]), format, **fields)


def with_samples(cube, changes):
    samples = cube.samples.copy()
    for where, value in changes:
        samples[where] = value
    return replace(cube, samples=samples)


def write(path, cube):
    return envi.write(
        path,
        cube.samples,
        cube.layout,
        wavelength=cube.wavelengths,
        band_names=cube.names,
        bbl=[int(band not in cube.bad) for band in range(cube.bands)] if cube.bad else None,
        data_ignore_value=cube.no_data,
        reflectance_scale_factor=cube.scale if cube.scale != 1 else None,
    )


def caps(cube, height=None):
    lines, width, bands = cube.samples.shape
    fields = {
        "format": cube.format,
        "layout": cube.layout,
        "width": width,
        "height": lines if height is None else height,
        "bands": bands,
        "framerate": "0/1",
        "wavelengths": None if cube.wavelengths is None else list(map(float, cube.wavelengths)),
        "band-names": cube.names,
        "bad-bands": [band + 1 for band in cube.bad] or None,
        "no-data": None if cube.no_data is None else float(cube.no_data),
        "scale": float(cube.scale) if cube.scale != 1 else None,
    }
    return "video/x-cube" + "".join(
        f",{key}=" + ("<" + ",".join(map(str, value)) + ">" if np.ndim(value) else str(value))
        for key, value in fields.items()
        if value is not None
    )


def pipeline(cube, *chains, lines=None, height=None):
    """From in.raw to out.raw, which unlike ENVI can hold any format, with an element per chain."""
    lines = lines or len(cube.samples)
    strips = [cube.samples[top : top + lines] for top in range(0, len(cube.samples), lines)]
    Path("in.raw").write_bytes(b"".join(envi.pack(strip, cube.layout) for strip in strips))
    words = ["filesrc", "location=in.raw", f"blocksize={strips[0].nbytes}"]
    words += ["!", "capsfilter", f"caps={caps(cube, height)}"]
    for chain in chains:
        words += ["!", "cudakernelfilter", f"ops={chain}"]
    return [*words, "name=last", "!", "filesink", "location=out.raw"]


def file_job(source, ops, *properties):
    """From `source` to out.hdr. The properties are the source's."""
    return [
        *("cudaimagesrc", f"location={source}", *properties, "!"),
        *("cudakernelfilter", f"ops={ops}", "!"),
        *("cudaimagesink", "location=out.hdr"),
    ]


def play(run, cube, *chains, lines=None, height=None):
    """Returns the output, and what the runner said. `cube` may be the top of a greater `height`."""
    played = run(pipeline(cube, *chains, lines=lines, height=height))
    device = os.environ["GST_CUBE_DEVICES"]
    assert set(played.devices) == {-1 if device == "host" else int(device)}
    fields = played.caps["last"]
    line = (fields["width"], fields["bands"])
    samples = np.fromfile("out.raw", FORMATS[fields["format"]]).reshape(-1, *line)
    assert len(samples) == (fields["height"] if height is None else len(cube.samples))
    step = lines or len(samples)
    strips = (samples[top : top + step] for top in range(0, len(samples), step))
    output = Cube(
        np.concatenate([envi.unpack(strip, strip.shape, fields["layout"]) for strip in strips]),
        fields["format"],
        fields["layout"],
        np.array(fields["wavelengths"]) if "wavelengths" in fields else None,
        fields.get("band-names"),
        tuple(band - 1 for band in fields.get("bad-bands", ())),
        fields.get("no-data"),
        fields.get("scale", 1),
        fields["class-names"][1:] if "class-names" in fields else None,
    )
    return output, played


def assert_samples(actual, expected):
    assert actual.shape == expected.samples.shape
    sound = np.isfinite(expected.samples)
    np.testing.assert_array_equal(np.isfinite(actual), sound, "other samples are spoilt")
    error = abs(actual[sound].astype(np.float64) - expected.samples[sound])
    tolerance = expected.tolerance[sound]
    assert np.isfinite(tolerance).mean() > 0.7, "too little of this result can be checked"
    worst = np.argmax(error - tolerance)
    assert error[worst] <= tolerance[worst], (
        f"{(error > tolerance).sum()} of {error.size} samples are off; "
        f"at {np.argwhere(sound)[worst]} it is {actual[sound][worst]}, "
        f"not {expected.samples[sound][worst]} ± {tolerance[worst]:.3g}"
    )


def assert_cube(actual, expected):
    for field in ("format", "layout", "bad", "no_data", "scale"):
        assert getattr(actual, field) == getattr(expected, field), field
    np.testing.assert_array_equal(actual.wavelengths, expected.wavelengths)
    # Bands and classes that the user did not name may be given any name.
    assert expected.names in (None, actual.names)
    assert expected.classes in (None, actual.classes)
    assert_samples(actual.samples, expected)


def check(run, cube, ops, *, lines=None, fused=True):
    """Asserts that `ops` give the reference's result, in one element or in one per op."""
    chains = [ops] if fused else [stage.strip() for stage in ops.split("|")]
    actual, played = play(run, cube, *chains, lines=lines)
    assert_cube(actual, reference.apply(ops, cube))
    return played
