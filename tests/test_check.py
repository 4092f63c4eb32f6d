"""Runs each case of each gst-check program in tests/check."""

import re

import pytest

from harness import BUILD, ROOT, execute, need_elements, wrapped


def cases():
    for source in sorted((ROOT / "tests" / "check").glob("*.c")):
        listing = execute([BUILD / "tests" / "check" / source.stem, "--list-tests"]).stdout
        names = re.findall(r"^Test: (\w+)", listing, re.MULTILINE)
        assert names, f"{source.name} lists no tests"
        yield from ((source.stem, name) for name in names)


@pytest.mark.parametrize(("program", "case"), list(cases()))
def test_check(program, case):
    if program == "gdp":
        need_elements("gdppay")
    # Check's forked children would escape both the leak check and a wrapper.
    env = {"GST_CHECKS": case, "CK_FORK": "no"}
    # Blocks in malloc's per-thread caches count as in use, which would look like a leak.
    env["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
    result = execute(wrapped(BUILD / "tests" / "check" / program), env=env)
    assert re.search(r"100%: Checks: [1-9]", result.stdout), result.output
