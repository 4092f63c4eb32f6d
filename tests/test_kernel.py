"""kernel(): the user's own CUDA. Without a GPU it is compiled, and refused."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cubes
import envi
import reference
from chains import CALIBRATE
from cubes import pixels, play, scene
from harness import ROOT, execute, launch_error
from reference import FORMATS
from sharing import ADDRESS

EDGES = "kernel(edges.cu, entry=edges, bands=1, gain=2)"
TWO = pixels([[1], [4]])

# It copies `step` to the first sample of its output, whose pointer comes first in the view.
PTX = """.version 7.0
.target sm_75
.address_size 64
.visible .const .u32 step;
.visible .entry own (.param .align 8 .b8 in[80], .param .align 8 .b8 out[80])
{
  .reg .u64 %to;
  .reg .u32 %value;
  ld.param.u64 %to, [out];
  ld.const.u32 %value, [step];
  st.u32 [%to], %value;
  ret;
}
"""


@pytest.fixture
def gpu(device):
    if device == "host":
        pytest.skip("kernel() needs a GPU")


@pytest.fixture(autouse=True)
def examples(in_empty_folder):
    shutil.copytree(ROOT / "examples/kernels", ".", dirs_exist_ok=True)


def write(body, before=""):
    """own.cu, whose `body` starts on line 7 and runs for each pixel (x, y) of the output."""
    Path("own.cu").write_text(f"""#include <gst/cube/kernel.h>
        {before}
        extern "C" __global__ void own (GstCubeFrameView in, GstCubeFrameView out) {{
        const int x = blockIdx.x * blockDim.x + threadIdx.x;
        const int y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x >= out.width || y >= out.lines) return;
        {body}
        }}""")


def write_result(value, before=""):
    write(f"gst_cube_at<float> (out, x, y, 0) = {value};", before)


def first_result(run, arguments="", file="own.cu"):
    return play(run, TWO, f"kernel({file}, entry=own, {arguments})")[0].samples[0, 0, 0]


def build(ops, architecture="sm_90", **options):
    """Compiles without a GPU, into a cache of the test's own."""
    cubes.write("scan.hdr", TWO)
    explain = ["gst-cube-info", "--explain", ops, "scan.hdr", "--arch", architecture, "--compile"]
    return execute(explain, env={"XDG_CACHE_HOME": Path("cache").resolve()}, **options)


def cached():
    return sorted(Path("cache/gstcube").iterdir())


def edges(values):
    across = np.diff(values, axis=1, append=values[:, -1:])
    down = np.diff(values, axis=0, append=values[-1:])
    return 2 * np.sqrt((across**2 + down**2).mean(axis=2, keepdims=True))


def test_host_device_refuses():
    words = cubes.pipeline(TWO, EDGES)
    words.insert(words.index("name=last"), "device=host")
    error = launch_error(words, env={"GST_CUBE_DEVICES": None})
    assert re.search(r"edges\.cu.*needs an NVIDIA GPU.*pixel\(\)", error)


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("kernel(edges.cu)", "entry is missing"),
        ("kernel(absent.cu, entry=e)", "there is no file absent.cu"),
        ("kernel(snv.c, entry=e)", "use pixel()"),
        ("kernel(edges.cu, entry=e, link=[edges.cu, 'a, b.ptx'])", "there is no file a, b.ptx;"),
        ("kernel(edges.cu, entry=e, block=32x0)", "block cannot be '32x0'"),
        ("kernel(edges.cu, entry=e, grid=1x1x1x1)", "grid cannot be"),
        ("kernel(edges.cu, entry=e, width=0)", "width must be from 1"),
        ("kernel(edges.cu, entry=e, format=U9)", "format cannot be 'U9'"),
        ("kernel(edges.cu, entry=e, height=9, strips=true)", "needs whole images"),
        ("kernel(edges.cu, entry=e, gain=int(much))", "'much' is not a number"),
    ],
)
def test_refusals(run, ops, expected):
    assert expected in run.error(cubes.pipeline(TWO, ops))


@pytest.mark.usefixtures("nvrtc")
class TestCompiler:
    def test_error_gives_file_and_line(self):
        write_result("misspelt")
        error = build("kernel(own.cu, entry=own, gain=1)", check=False).stderr
        assert re.search(r"own\.cu\(7\): error.*misspelt", error), error

    def test_files_as_windows_saves_them(self):
        Path("my files").mkdir()
        Path("my files/own.cu").write_bytes(b'\xef\xbb\xbf#include "beside.h"\r\n')
        Path("my files/beside.h").write_bytes(b'/* \xb5m */\r\n#include "../edges.cu"\r\n')
        ops = "kernel('my files/own.cu', entry=edges)"
        build(ops)
        assert b"edges" in cached()[0].read_bytes()
        Path("my files/beside.h").write_bytes(b"\xef\xbb\xbf")
        assert re.search(r"byte-order mark.*beside\.h", build(ops, check=False).stderr)

    def test_linked_kernel_with_few_registers(self):
        source = Path("edges.cu").read_text().replace("void", "void __launch_bounds__ (1024, 2)")
        Path("own.cu").write_text(source)
        Path("other.cu").write_text("__device__ float other;")
        build("kernel(own.cu, entry=edges, link=other.cu)")
        assert len(cached()) == 2

    def test_only_edits_compile_again(self):
        def compiles(arguments="gain=2, define=A"):
            before = len(cached()) if Path("cache").exists() else 0
            build(f"kernel(own.cu, entry=own, include=[first, second], {arguments})", "sm_75")
            return len(cached()) - before

        for folder in "first", "second":
            Path(folder).mkdir()
        Path("second/outer.h").write_text('#include "inner.h"\n')
        Path("second/inner.h").write_text("__constant__ float gain = 1;\n")
        write_result("gain", "#include <outer.h>")
        assert compiles() == 1
        assert compiles("gain=3.5, define=A") == 0
        assert compiles("gain=2, define=B") == 1
        Path("second/inner.h").write_text("__constant__ float gain = 2;\n")
        assert compiles() == 1
        Path("first/outer.h").write_text("__device__ int gain;\n")
        assert compiles() == 1
        write_result("-gain", "#include <outer.h>")
        assert compiles() == 1

    def test_installed_header_is_c_too(self):
        include = ROOT / "include"
        if not include.is_dir():
            pytest.skip("the library's sources are not here")
        Path("view.c").write_text(
            '#include <gst/cube/kernel.h>\n_Static_assert (sizeof (GstCubeFrameView) == 80, "");\n'
        )
        execute(["cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", "-I", include, "view.c"])


@pytest.mark.usefixtures("gpu")
class TestOnGpu:
    @pytest.mark.parametrize("format", FORMATS)
    def test_reads_every_format(self, run, format):
        cube = scene(format=format, layout=["bip", "bil", "bsq"][list(FORMATS).index(format) % 3])
        cube = replace(cube, no_data=float(cube.samples[2, 3, 4]), scale=4)
        actual, played = play(run, cube, EDGES)
        values = np.where(cube.samples == cube.no_data, np.nan, cube.samples.astype(float) / 4)
        assert_allclose(actual.samples, edges(values), rtol=1e-4)
        assert played.counters["last"]["launches"] == 1

    def test_reads_back_an_output_of_another_format(self, run):
        write("""for (int b = 0; b < out.bands; b++)
            gst_cube_at<int> (out, x, y, b) =
                gst_cube_read (in, x, y, b) + (b ? gst_cube_read (out, x, y, b - 1) : 0);""")
        cube = scene(format="U16")
        actual, _ = play(run, cube, "kernel(own.cu, entry=own, format=S32)")
        assert_array_equal(actual.samples, cube.samples.cumsum(axis=2))

    @pytest.mark.parametrize("layout", ["bip", "bil", "bsq"])
    def test_sees_whole_images_between_other_ops(self, run, layout):
        cube = scene(layout=layout)
        ops = f"{CALIBRATE} | {EDGES} | math(x+1)"
        run(cubes.file_job(cubes.write("scan.hdr", cube), ops, "lines=2"))
        expected = edges(reference.apply(CALIBRATE, cube).samples) + 1
        assert_allclose(envi.read("out.hdr")[0], expected, rtol=1e-5)

    def test_image_too_large_to_hold(self, run):
        words = cubes.pipeline(scene(), EDGES, lines=1)
        words.insert(words.index("name=last"), "max-memory=0")
        assert "strips=true" in run.error(words)

    def test_strips_know_their_place(self, run):
        write_result("in.first_line + y + 10 * in.lines + 100 * in.height + in.wavelengths[0]")
        actual, _ = play(run, scene(), "kernel(own.cu, entry=own, bands=1, strips=true)", lines=2)
        assert actual.samples[:, 0, 0].tolist() == [920, 921, 922, 923, 914]

    def test_output_shape_and_format(self, run):
        write(
            "for (int b = 0; b < out.bands; b++)"
            "  gst_cube_at<short> (out, x, y, b) = gst_cube_at<short> (in, y, x, b);"
        )
        cube = scene(format="S16")
        shape = "width=5, height=37, bands=2, format=S16, layout=bsq, block=4x4"
        actual, _ = play(run, cube, f"kernel(own.cu, entry=own, {shape})")
        assert (actual.format, actual.layout, actual.wavelengths) == ("S16", "bsq", None)
        assert_array_equal(actual.samples, cube.samples[:, :, :2].transpose(1, 0, 2))

    def test_block_grid_and_much_shared_memory(self, run):
        body = "extern __shared__ volatile float room[]; room[15000 + x] = blockDim.x + gridDim.z;"
        write(body + "gst_cube_at<float> (out, x, y, 0) = room[15000 + x];")
        assert first_result(run, "shared=61440, block=64, grid=1x1x3") == 67

    def test_globals_of_every_kind(self, run):
        declared = "__constant__ float gain; __device__ int steps[2][2]; __device__ double fine;"
        declared += "__constant__ unsigned char byte; __device__ float2 pair;"
        write_result("gain * steps[1][0] + fine + byte + pair.y", declared)
        values = "gain=2, steps=[1, 2, -3, 4], fine=0.5, byte=200, pair=float([0, 1000])"
        assert first_result(run, values) == 1194.5

    def test_includes_defines_and_links(self, run):
        Path("headers").mkdir()
        Path("headers/other.h").write_text("__device__ float other (float);\n")
        Path("other.cu").write_text(
            "__constant__ float gain; __device__ float other (float x) { return x * gain + B; }"
        )
        write_result("other (A)", "#include <other.h>")
        assert (
            first_result(run, "include=headers, define=[A=3, B=1], link=other.cu, gain=2.5") == 8.5
        )

    def test_ptx(self, run):
        Path("own.ptx").write_text(PTX)
        assert first_result(run, "format=S32, step=int(-7)", "own.ptx") == -7

    def test_cubin(self, run):
        write_result("gain", "__constant__ float gain;")
        build("kernel(own.cu, entry=own)", architecture())
        Path("own.cubin").write_bytes(cached()[0].read_bytes()[64:])
        assert first_result(run, "gain=1.5", "own.cubin") == 1.5

        Path("own.cubin").write_bytes(Path("own.cubin").read_bytes()[:-200])
        assert "cut short" in run.error(cubes.pipeline(TWO, "kernel(own.cubin, entry=own)"))

    def test_fatbin(self, run):
        tool = shutil.which("fatbinary", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
        if not tool:
            pytest.skip("the CUDA toolkit's fatbinary is not installed")
        Path("own.ptx").write_text(PTX)
        execute([tool, "--create=own.fatbin", "-64", "--image3=kind=ptx,sm=75,file=own.ptx"])
        assert first_result(run, "format=S32, step=int(5)", "own.fatbin") == 5

    @pytest.mark.parametrize(
        ("arguments", "expected"),
        [
            ("own.cu, entry=other", "own.cu has no entry 'other'"),
            ("own.cu, entry=own, absent=1", "own.cu has no global named 'absent'"),
            ("own.cu, entry=own, count=1.5", "type int, which cannot be set to 1.5"),
            ("own.cu, entry=own, count=[1, 2]", "holds 1 of type int, and is given 2"),
            ("own.cu, entry=own, block=64x64", "use a smaller block"),
            ("own.cu, entry=own, shared=9999999", "9999999 bytes of dynamic shared memory"),
            ("own.cu, entry=own, link=own.cu", "does not link"),
            ("own.cu, entry=other_form", "(GstCubeFrameView in, GstCubeFrameView out)"),
            ("own.ptx, entry=own, step=1", "step=int("),
            ("wrong.ptx, entry=own", "line 9"),
            ("text.cubin, entry=own", "text.cubin is not PTX, a cubin or a fatbin"),
        ],
    )
    def test_mistakes(self, run, arguments, expected):
        other_form = 'extern "C" __global__ void other_form (float *) {}'
        write_result("count", f"__device__ int count; {other_form}")
        Path("own.ptx").write_text(PTX)
        Path("wrong.ptx").write_text(PTX.replace("ld.param", "ld.nowhere"))
        Path("text.cubin").write_text("some text")
        assert expected in run.error(cubes.pipeline(TWO, f"kernel({arguments})"))

    @pytest.mark.parametrize(
        ("fault", "rest"),
        [
            ("if (in.first_line) *(volatile int *) 16 = 1;", "fakesink"),
            ("*(volatile int *) 16 = 1;", "filesink location=out.raw"),
            (
                "if (in.first_line) __trap ();",
                "queue ! cudakernelfilter ops=snv ! queue ! cudaimagesink location=o.hdr",
            ),
        ],
    )
    def test_fault_is_one_error_that_names_the_kernel(self, fault, rest):
        write(fault)
        source = "cudaimagesrc pattern=scene lines=8 ! queue"
        ops = "kernel(own.cu,entry=own,strips=true)"
        error = launch_error(f"{source} ! cudakernelfilter ops={ops} ! {rest}")
        assert "the kernel 'own' of own.cu faulted" in error

    @pytest.mark.parametrize("backend", ["vmm", "memfd"])
    def test_consumers_are_told_of_a_fault(self, stage, backend):
        write("if (in.first_line >= 100) __trap ();")
        consumer = stage.play(f"cudaipcsrc address={ADDRESS} ! fakesink")
        ops = "kernel(own.cu,entry=own,strips=true)"
        source = f"cudaimagesrc pattern=scene lines=20 ! cudakernelfilter ops={ops}"
        producer = stage.producer(source, f"backend={backend}")
        assert "the kernel 'own' of own.cu faulted" in producer.error()
        assert "the kernel 'own' of own.cu faulted" in consumer.error()


def architecture():
    report = execute(["gst-cube-info", "--json", "--no-self-test"], check=False).stdout
    return re.search(r'"(sm_\d+)"', report)[1]
