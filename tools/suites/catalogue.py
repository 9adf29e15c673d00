"""Lists the tests of each suite, and reads their verdicts."""

import hashlib
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOGS = ROOT / "target/conformance"
SAMPLE_ONE_IN = 12
PASSWORD = "vulcl123"
# The CTS passes some tests in which it runs nothing. It then prints one of these.
RAN_NOTHING = re.compile(
    r"(?s)test not executed\.|skipping long test|SVM_ATOMICS not supported|extended async copies\. Skipping"
    r"|partition type .* Skipping test|'cl_khr_semaphore'\. Skipping"
    # A math function without a form for the precisions that were asked for prints no line of results.
    r"|Testing half precision.*\n(\w+)\.\.\.\n\1 passed"
)


@dataclass
class Test:
    name: str
    program: str
    # Gives pass, fail, skip or None from the test's output and the file that the CTS writes its results to.
    verdict: Callable[[str, Path], str | None]
    folder: Path
    # The arguments that choose it among its program's tests.
    words: list[str] = field(default_factory=list)


def cts_verdict(output: str, results: Path) -> str | None:
    if not results.exists():
        # A suite that needs what the device lacks ends before its first test.
        return "skip" if re.search(r"(?m)^SKIPPED \d+ of", output) else None
    verdicts = set(json.loads(results.read_text())["results"].values())
    verdict = next((verdict for verdict in ("fail", "pass", "skip") if verdict in verdicts), None)
    return "skip" if verdict == "pass" and RAN_NOTHING.search(output) else verdict


def piglit_verdict(output: str, _results: Path) -> str | None:
    verdicts = re.findall(r'^PIGLIT: \{"result": "(\w+)"', output, re.MULTILINE)
    return None if not verdicts else str(verdicts[-1]) if verdicts[-1] in ("pass", "skip") else "fail"


def hashcat_verdict(output: str, _results: Path) -> str:
    return "pass" if f":{PASSWORD}\n" in output and "self-test failed" not in output else "fail"


def clblast_verdict(output: str, _results: Path) -> str:
    """A kernel that didn't build counts only as skipped. Its mark is a backslash, which the legend explains."""
    unbuilt = re.search(r"\\\x1b\[0m(?! ->)", output)
    passed, failed = (re.search(rf"[1-9]\d* test\(s\) {verdict}", output) for verdict in ("passed", "failed"))
    return "pass" if passed and not failed and not unbuilt else "fail"


def clfft_verdict(output: str, _results: Path) -> str:
    return "pass" if "*****PASS*****" in output else "fail"


def clpeak_verdict(output: str, _results: Path) -> str:
    """clpeak checks no results, and exits with 0 after an error. A stall report may part a figure from its name."""
    has_figure = re.search(r"(?m)(: |^)\d+\.\d\d", output)
    # Asked for doubles, it also tries half precision, which not every device has.
    has_error = re.search(r"(?i)(?<!half precision support! )skipped|\(-\d+\)", output)
    return "pass" if has_figure and not has_error else "fail"


def conversions() -> Iterator[tuple[str, list[str]]]:
    """The suite is one test of hours, so we split it by pair of types."""
    types = ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long", "half", "float", "double"]
    for to, source in itertools.product(types, types):
        saturations = [""] if to in ("half", "float", "double") else ["", "_sat"]
        modes = itertools.product(saturations, ["", "_rte", "_rtp", "_rtn", "_rtz"])
        yield f"{to}_{source}", [f"{to}{saturation}{rounding}_{source}" for saturation, rounding in modes]


def cts_programs(build: Path) -> dict[str, Path]:
    """The suites that are built there, by their folders under test_conformance."""
    root = build.resolve() / "test_conformance"
    return {str(it.parent.relative_to(root)): it for it in sorted(root.rglob("test_*")) if is_program(it)}


def is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def cts_tests(suite: str, program: Path) -> list[Test]:
    if suite == "conversions":
        cases = list(conversions())
    else:
        listed = output_of([str(program), "--list"])
        cases = [(name, [name]) for name in re.findall(r"^\t(\S+)$", listed, re.MULTILINE)]
    return [Test(name, str(program), cts_verdict, program.parent, words) for name, words in cases]


def cts_revision(build: Path) -> str:
    source = re.search(r"CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", (build / "CMakeCache.txt").read_text())
    return output_of(["git", "-C", source[1] if source else str(build), "rev-parse", "HEAD"]).strip()


def package_versions(*packages: str) -> str:
    return output_of(["dpkg-query", "--show", "--showformat=${Package} ${Version}, ", *packages]).rstrip(", ")


def piglit_tests(sample: bool) -> list[Test]:
    piglit = installed("piglit")
    rows = (line.split(" ::: ") for line in output_of([piglit, "print-cmd", "cl"]).splitlines())
    # The commands are relative to piglit's own folder.
    commands, folder = {name: command.split() for name, command in rows}, Path(piglit).resolve().parent
    tests = [Test(name, program, piglit_verdict, folder, words) for name, (program, *words) in commands.items()]
    # A hash keeps the sample the same when piglit gains or loses tests.
    return [test for test in tests if not sample or zlib.crc32(test.name.encode()) % SAMPLE_ONE_IN == 0]


def hashcat_tests() -> list[Test]:
    """hashcat runs its self-test, then finds a known password from a word list and from a mask."""
    hashes = {
        "md5": ("0", hashlib.md5(PASSWORD.encode()).hexdigest()),
        "sha256": ("1400", hashlib.sha256(PASSWORD.encode()).hexdigest()),
        # From crypt(3), with the first 29 characters as its setting.
        "bcrypt": ("3200", "$2b$04$abcdefghijklmnopqrstuuprYcWUmbKjDkKLjjDSdqGhaGW4CKWzm"),
    }
    LOGS.mkdir(parents=True, exist_ok=True)
    (LOGS / "words").write_text(f"wrong\n{PASSWORD}\n")
    sources = {"words": ["-a", "0", "words"], "mask": ["-a", "3", PASSWORD[:-1] + "?d"]}
    hashcat, quiet = installed("hashcat"), ["--potfile-disable", "--restore-disable", "--logfile-disable"]
    return [
        Test(f"{name}_{source}", hashcat, hashcat_verdict, LOGS, [*quiet, "-m", mode, digest, *arguments])
        for (name, (mode, digest)), (source, arguments) in itertools.product(hashes.items(), sources.items())
    ]


def application_tests(sample: bool) -> list[Test]:
    """Each of CLBlast's programs tests real and complex numbers, in single and double precision."""
    routines = ["axpy"] if sample else ["axpy", "dot", "nrm2", "gemv", "ger", "gemm"]
    peaks = ["kernel-latency"]
    transforms = {"1024": "-x 1024", "60x50_double": "-x 60 -y 50 --double"}
    if not sample:
        peaks += ["global-bandwidth", "transfer-bandwidth", "compute-sp", "compute-dp", "compute-integer"]
        transforms |= {"1048576": "-x 1048576", "16x16x16": "-x 16 -y 16 -z 16"}
    fft = installed("clFFT-client", "clfft-client")
    blas = {name: installed(f"clblast_test_x{name}", "clblast-tests") for name in routines}
    return [
        *(Test(f"clblast_{name}", program, clblast_verdict, LOGS) for name, program in blas.items()),
        *(Test(f"clfft_{name}", fft, clfft_verdict, LOGS, shape.split()) for name, shape in transforms.items()),
        *(Test(f"clpeak_{name}", installed("clpeak"), clpeak_verdict, LOGS, [f"--{name}"]) for name in peaks),
    ]


def installed(program: str, package: str = "") -> str:
    return shutil.which(program) or sys.exit(f"{program} is missing: install Debian's package {package or program}")


def output_of(command: list[str]) -> str:
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{finished.stdout}")
    return finished.stdout
