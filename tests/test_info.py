"""gst-cube-info, and through it the GPU's kernels, which NVRTC compiles without a GPU."""

import json

import pytest

import cubes
from chains import CALIBRATE, EACH_OP, JOBS, random_case
from envi import LAYOUTS
from harness import execute, wrapped

ARCHITECTURES = ["sm_75", "sm_90"]


def info(*arguments, **options):
    return execute(wrapped("gst-cube-info", *arguments), **options)


def test_report(device):
    report = json.loads(info("--json").stdout)
    assert report["problems"] == []
    assert "GStreamer 1." in report["versions"]["gstreamer"]
    assert [name for name, found in report["devices"].items() if found["allowed"]] == [device]
    found = report["devices"][device]
    assert found["self-test"] == "passed"
    assert found["architecture"].startswith("host" if device == "host" else "sm_")
    assert 0 < found["memory"]["free-bytes"] <= found["memory"]["total-bytes"]
    assert found["allocator"]["peak-bytes"] > found["allocator"]["used-bytes"] == 0

    text = info().stdout
    assert found["name"] in text
    assert "passed" in text


def test_device_that_is_not_there_is_a_problem():
    result = info("--json", env={"GST_CUBE_DEVICES": "63"}, check=False)
    assert result.status == 1
    assert "63" in " ".join(json.loads(result.stdout)["problems"])


def test_missing_compiler_is_a_problem():
    env = {"GST_CUBE_DEVICES": "host", "GST_CUBE_CC": "no-such-compiler"}
    result = execute(["gst-cube-info", "--json"], env=env, check=False)
    report = json.loads(result.stdout)
    assert (result.status, report["devices"]["host"]["self-test"]) == (1, "failed")
    assert "install" in report["problems"][0].lower()


@pytest.mark.parametrize(
    "arguments", ["--explain snv", "--compile", "scan.hdr", "--jsno", "--ops scan.hdr"]
)
def test_usage(arguments):
    assert info(*arguments.split(), check=False).status == 2


def test_explain():
    cubes.write("scan.hdr", cubes.scene())
    host, gpu = (
        info("--explain", JOBS["sam"], "scan.hdr", "--arch", arch).stdout
        for arch in ("host", "sm_90")
    )
    assert all(op in host for op in ("calibrate", "sam", "classify"))
    assert "__global__" in gpu
    assert host != gpu
    assert info("--explain", JOBS["sam"], "scan.hdr").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("snw scan.hdr", "snw"),
        ("snv absent.hdr", "absent.hdr"),
        ("snv scan.hdr --arch=pentium --compile", "pentium"),
    ],
)
def test_explain_fails(arguments, cause):
    cubes.write("scan.hdr", cubes.scene())
    result = info("--explain", *arguments.split(), check=False)
    assert result.status == 1
    assert cause in result.stderr


ROUTINES = {
    "mending": "badpixels | bin(x=2, y=3) | crop(1, 1)",
    "means": "calibrate(white=region(0, 0, 2, 2)) | mean",
    "labels": "classify(lowest) | majority(3) | majority(9)",
}


def compile_cases():
    for layout in LAYOUTS:
        for name, ops in {**EACH_OP, **JOBS}.items():
            yield f"{name}-{layout}", {"layout": layout}, ops
        wide, many = {"shape": (2, 33, 1000)}, {"shape": (3, 67, 101), "spectra": 300}
        yield f"1000-bands-{layout}", {"layout": layout, **wide}, JOBS["sort"]
        yield f"300-spectra-{layout}", {"layout": layout, **many}, JOBS["sam"]
        yield f"half-{layout}", {"layout": layout}, f"{CALIBRATE} | convert(format=F16)"
        for name, ops in ROUTINES.items():
            yield f"{name}-{layout}", {"layout": layout}, ops
        yield f"9-abundances-{layout}", {"layout": layout, "spectra": 9}, EACH_OP["unmix"]
        yield f"long-continuum-{layout}", {"layout": layout, **wide}, "continuum"
    yield "planes", {"layout": "bsq"}, "bands(B2..B9)"
    yield "sampled-stretch", {"shape": (251, 401, 24)}, "rgb"
    for seed in range(12):
        yield f"random-{seed}", *random_case(seed)


@pytest.mark.usefixtures("nvrtc")
@pytest.mark.parametrize(
    ("scene", "ops", "architecture"),
    [
        pytest.param(scene, ops, architecture, id=f"{name}-{architecture}")
        for i, (name, scene, ops) in enumerate(compile_cases())
        for architecture in (ARCHITECTURES if name.startswith("sort") else [ARCHITECTURES[i % 2]])
    ],
)
def test_nvrtc_compiles(scene, ops, architecture):
    cubes.write("scan.hdr", cubes.scene(**scene))
    result = execute(
        ["gst-cube-info", "--explain", ops, "scan.hdr", "--arch", architecture, "--compile"]
    )
    assert "__global__" in result.stdout
