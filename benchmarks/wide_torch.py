"""Frames for wide.py, and each stage as a competent user would write it in eager PyTorch.

Tensors are (lines, samples, bands) in every layout, by their strides. What does not depend on the
frame is worked out beforehand, and the arithmetic is float32.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from wide_cases import LEVELS, ORDERS, Case

Stage = Callable[[Any], Any]
# PyTorch has few operations on uint16, and every sample here fits int16.
DTYPES = {"U8": torch.uint8, "U16": torch.int16, "F32": torch.float32}


# Not set_default_device(), which slows every call.
device = torch.device("cpu")


def use_gpu(ordinal: int) -> None:
    global device
    device = torch.device("cuda", ordinal)
    torch.cuda.set_device(device)
    wait()


def wait() -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


def empty(size: tuple[int, ...], format: str, layout: str) -> Any:
    return torch.empty_permuted(size, ORDERS[layout], dtype=DTYPES[format], device=device)


def tensor(array: Any) -> Any:
    return torch.tensor(np.asarray(array, np.float32), device=device)


def make_frame(case: Case) -> Any:
    """Noisy mixtures of three spectra, as the camera would record them."""
    torch.manual_seed(0)
    shares = torch.randn(case.height, case.width, 3, device=device) * tensor([3, 2, 1])
    scene = shares.softmax(-1) @ tensor(case.spectra(3))
    scene += torch.empty_like(scene).uniform_(-0.03, 0.03)
    inputs = case.inputs()
    dark, white = (inputs["dark"], inputs["white"]) if case.calibrated else (0, LEVELS[case.format])
    scene.mul_(tensor(white - dark)).add_(tensor(dark))
    return empty(scene.shape, case.format, case.layout).copy_(scene)


def savgol_matrix(bands: int, window: int) -> Any:
    matrix = np.zeros((bands, bands))
    fit = np.linalg.pinv(np.vander(np.arange(window), 3, increasing=True))
    for band in range(bands):
        first = min(max(band - window // 2, 0), bands - window)
        matrix[first : first + window, band] = fit[1] + 2 * (band - first) * fit[2]
    return tensor(matrix)


def whiten(x: Any) -> tuple[Any, Any, Any]:
    """The mean, the centred pixels, and a matrix that makes their covariance the identity."""
    mean = x.mean((0, 1))
    centred = x - mean
    factor = torch.linalg.cholesky(covariance(centred))
    identity = torch.eye(len(mean), device=device)
    return mean, centred, torch.linalg.solve_triangular(factor, identity, upper=False).T


def covariance(centred: Any) -> Any:
    pixels = centred.flatten(0, 1)
    return pixels.T @ pixels / (len(pixels) - 1)


def leading(matrix: Any, count: int, basis: Any = None) -> Any:
    vectors = torch.linalg.eigh(matrix)[1][:, -count:].flip(1)
    vectors = vectors if basis is None else basis @ vectors
    return vectors * vectors.gather(0, vectors.abs().argmax(0, keepdim=True)).sign()


class Stages:
    """A method for each word of a chain, which takes its number and gives its function."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.inputs = {name: tensor(array) for name, array in case.inputs().items()}
        self.library: Any = self.inputs.get("library")

    def pick(self, *wavelengths: float) -> Stage:
        bands = [int(np.abs(self.case.wavelengths - nm).argmin()) for nm in wavelengths]
        if not self.case.calibrated:
            return lambda x: [x[..., band].float() for band in bands]
        dark, gain = self.references()
        return lambda x: [(x[..., band] - dark[..., band]) * gain[..., band] for band in bands]

    def references(self) -> tuple[Any, Any]:
        dark, white = self.inputs["dark"], self.inputs["white"]
        dark, gain = (
            empty(dark.shape, "F32", self.case.layout).copy_(t) for t in (dark, 1 / (white - dark))
        )
        return dark, gain

    def cal(self, _: int) -> Stage:
        if self.case.words & {"ratio", "index", "rgb"}:
            return lambda x: x  # They calibrate the bands that they pick.
        dark, gain = self.references()
        return lambda x: (x - dark).mul_(gain)

    calpx = cal

    def bands(self, _: int) -> Stage:
        inside = np.flatnonzero((self.case.wavelengths >= 500) & (self.case.wavelengths <= 800))
        return lambda x: x[..., inside[0] : inside[-1] + 1].to(torch.float32, copy=True)

    def log(self, _: int) -> Stage:
        return lambda x: x.log10().neg_()

    def ratio(self, _: int) -> Stage:
        pick = self.pick(800, 670)

        def ratio(x: Any) -> Any:
            nir, red = pick(x)
            return ((nir - red) / (nir + red))[..., None]

        return ratio

    def index(self, _: int) -> Stage:
        pick = self.pick(800, 670, 531, 570)

        def index(x: Any) -> Any:
            nir, red, a, b = pick(x)
            savi = 1.5 * (nir - red) / (nir + red + 0.5)
            return torch.stack([(nir - red) / (nir + red), savi, (a - b) / (a + b)], -1)

        return index

    def mask(self, _: int) -> Stage:
        pick = self.pick(800, 670)
        return lambda x: torch.where(torch.gt(*pick(x))[..., None], x, torch.nan)

    def savgol(self, window: int) -> Stage:
        matrix = savgol_matrix(self.case.bands, window)
        return lambda x: x.float() @ matrix

    def snv(self, _: int) -> Stage:
        def snv(x: Any) -> Any:
            x = x.float()
            deviation, mean = torch.std_mean(x, -1, correction=0, keepdim=True)
            return (x - mean).div_(deviation)

        return snv

    pixel = snv

    def kernel(self, _: int) -> Stage:
        def edges(x: Any) -> Any:
            x = x.float()
            squares = torch.zeros_like(x[..., 0])
            squares[:, :-1] = x.diff(dim=1).square_().mean(-1)
            squares[:-1] += x.diff(dim=0).square_().mean(-1)
            return squares.sqrt_()[..., None]

        return edges

    def normalize(self, _: int) -> Stage:
        return lambda x: functional.normalize(x.float(), dim=-1)

    def continuum(self, _: int) -> Stage:
        band = torch.arange(self.case.bands, device=device)

        def wrap(x: Any) -> Any:
            """Gift wrapping: every pixel takes one step along its hull at a time."""
            x = hull = x.float()
            corner = torch.zeros_like(x[..., :1], dtype=torch.long)
            while corner.min() < len(band) - 1:
                run, height = (band - corner).float(), x.gather(-1, corner)
                slope, reached = torch.where(run > 0, (x - height) / run, -torch.inf).max(-1, True)
                hull = torch.where(run > 0, height + slope * run, hull)
                corner = torch.maximum(corner, reached)
            return x / hull

        return wrap

    def resample(self, _: int) -> Stage:
        to, rows = np.arange(400, 1001, 10), np.eye(self.case.bands)
        matrix = tensor([np.interp(to, self.case.wavelengths, row) for row in rows])
        return lambda x: x.float() @ matrix

    def linear(self, _: int) -> Stage:
        return lambda x: x.float() @ self.library.T

    correct = linear

    def sam(self, _: int) -> Stage:
        unit = functional.normalize(self.library, dim=-1).T

        def sam(x: Any) -> Any:
            x = x.float()
            return (x @ unit).div_(x.norm(dim=-1, keepdim=True)).clamp_(-1, 1).acos_()

        if "classify" in self.case.words:
            # With no limit, the lowest angle needs neither the pixel's length nor the arc cosine.
            opposite = -unit
            return lambda x: x.float() @ opposite
        return sam

    def unmix(self, _: int) -> Stage:
        inverse = tensor(np.linalg.pinv(self.case.inputs()["library"]))
        return lambda x: x.float() @ inverse

    def nnls(self, count: int, sum_to_one: bool = False) -> Stage:
        """Fifty rounds of ADMM, which come near the answer; GstCube's is exact."""
        library = self.case.inputs()["library"]
        gram = library @ library.T
        penalty = np.sqrt(np.prod(np.linalg.eigvalsh(gram)[:2]))
        solve, offset = np.linalg.inv(gram + penalty * np.eye(count)), np.zeros(count)
        if sum_to_one:
            offset = solve.sum(0) / solve.sum()
            solve -= np.outer(solve.sum(0), offset)
        project, step, shift = tensor(library.T @ solve), tensor(penalty * solve), tensor(offset)

        def admm(x: Any) -> Any:
            start = (x.float() @ project + shift).flatten(0, 1)
            state = start
            for _ in range(50):
                state = torch.addmm(start, state.abs(), step).add_(state.clamp(max=0))
            return state.clamp(min=0).unflatten(0, x.shape[:2])

        return admm

    def fcls(self, count: int) -> Stage:
        return self.nnls(count, sum_to_one=True)

    def classify(self, _: int) -> Stage:
        return lambda x: x.argmin(-1, keepdim=True) + 1

    def rx(self, _: int) -> Stage:
        def rx(x: Any) -> Any:
            _, centred, white = whiten(x.float())
            return (centred @ white).square_().sum(-1, keepdim=True)

        return rx

    def mf(self, _: int) -> Stage:
        def mf(x: Any) -> Any:
            mean, centred, white = whiten(x.float())
            targets = (self.library - mean) @ white
            return centred @ (white @ targets.T / targets.square().sum(-1))

        return mf

    def ace(self, _: int) -> Stage:
        def ace(x: Any) -> Any:
            mean, centred, white = whiten(x.float())
            targets = functional.normalize((self.library - mean) @ white, dim=-1)
            return (functional.normalize(centred @ white, dim=-1) @ targets.T).square_()

        return ace

    def pca(self, count: int) -> Stage:
        def pca(x: Any) -> Any:
            x = x.float()
            centred = x - x.mean((0, 1))
            return centred @ leading(covariance(centred), count)

        return pca

    def mnf(self, count: int) -> Stage:
        def mnf(x: Any) -> Any:
            x = x.float()
            centred, white = x - x.mean((0, 1)), whiten(x.diff(dim=1))[2] * 2**0.5
            return centred @ leading(white.T @ covariance(centred) @ white, count, white)

        return mnf

    def crop(self, _: int) -> Stage:
        return lambda x: x[:, 3:304].to(torch.float32, copy=True)

    def bin(self, size: int) -> Stage:
        return lambda x: functional.avg_pool2d(
            x.float().permute(2, 0, 1)[None], size, ceil_mode=True
        )[0].permute(1, 2, 0)

    def binbands(self, size: int) -> Stage:
        return lambda x: x.unflatten(-1, (-1, size)).mean(-1, dtype=torch.float32)

    def badpixels(self, _: int) -> Stage:
        dead = self.inputs["dead"].flatten().nonzero().flatten()
        left, right = dead - 1, dead + 1

        def mend(x: Any) -> Any:
            x = x.to(torch.float32, copy=True)
            x[:, dead] = (x[:, left] + x[:, right]) / 2
            return x

        return mend

    def majority(self, size: int) -> Stage:
        labels = torch.arange(len(self.library) + 1, device=device)[:, None, None]

        def majority(x: Any) -> Any:
            own = (x[..., 0] == labels).float()
            votes = functional.avg_pool2d(own, size, 1, size // 2, divisor_override=1)
            return votes.add_(own, alpha=0.5).argmax(0)[..., None]

        return majority

    def mean(self, _: int) -> Stage:
        return lambda x: x.mean((0, 1), keepdim=True, dtype=torch.float32)

    def u(self, _: int) -> Stage:
        return lambda x: (x * 10000).round_().clamp_(0, 32767).short()

    def relayout(self, _: int) -> Stage:
        return lambda x: empty(x.shape, self.case.format, self.case.chain).copy_(x)

    bip = bil = bsq = relayout

    def rgb(self, _: int) -> Stage:
        pick = self.pick(640, 550, 460)
        return lambda x: to_bytes(torch.stack(pick(x), -1))

    def stretch(self, _: int) -> Stage:
        pick, ends = self.pick(640, 550, 460), tensor([0.02, 0.98])

        def stretch(x: Any) -> Any:
            picture = torch.stack(pick(x), -1)
            pixels = picture.flatten(0, 1)
            low, high = pixels[:: len(pixels) // 32768 + 1].quantile(ends, 0)
            return to_bytes((picture - low) / (high - low))

        return stretch

    def colorize(self, _: int) -> Stage:
        colours = torch.arange(256, device=device).byte()[:, None].repeat(1, 3)
        return lambda x: colours[to_bytes((x[..., 0] + 1) / 2).int()]


def to_bytes(x: Any) -> Any:
    return (x * 255).round_().clamp_(0, 255).byte()


def make_chain(case: Case) -> Stage:
    stages = Stages(case)
    functions = [getattr(stages, word)(number) for word, number in case.stages]

    def chain(x: Any) -> Any:
        for function in functions:
            x = function(x)
        return x

    return chain


def difference(case: Case, ours: Any, theirs: Any) -> float:
    """The share of labels that differ, or else the largest difference over the result's range."""
    if ours.shape != theirs.shape:
        return 1
    if "classify" in case.words:
        return float((ours.long() != theirs).float().mean())
    if case.words & {"pca", "mnf"}:
        # Past the scene's two components there is only noise, in which no direction leads.
        ours, theirs = ours[..., :2], theirs[..., :2]
    ours, theirs = ours.float().nan_to_num(-1), theirs.float().nan_to_num(-1)
    return float((ours - theirs).abs_().max() / (theirs.max() - theirs.min()))
