"""Runs tests on vulcl, each in a process of its own and with a time limit."""

import contextlib
import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from .catalogue import ROOT, Test

VULCL = Path(os.environ.get("VULCL_TEST_DRIVER_DIR", ROOT / "target/release")).resolve() / "vulcl"
# The process groups of the tests that are running.
RUNNING: set[int] = set()


@dataclass
class Job:
    suite: str
    test: Test
    # Variables and then arguments. The test's own words stand for `{}`, or else come last.
    invocation: str
    log: Path

    def variables_and_command(self) -> tuple[dict[str, str], list[str]]:
        before, _, after = map(shlex.split, self.invocation.partition("{}"))
        settings = list(itertools.takewhile(re.compile(r"[A-Z_]+=").match, before))
        variables = dict(setting.split("=", 1) for setting in settings)
        return variables, [self.test.program, *before[len(settings) :], *self.test.words, *after]


def kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def run_all(jobs: list[Job], at_once: int, timeout: float) -> Iterator[tuple[Job, str, float]]:
    """Gives each job with its verdict and seconds, as it ends."""

    def timed(job: Job) -> tuple[Job, str, float]:
        start = time.monotonic()
        return job, run(job, timeout, cache.name), time.monotonic() - start

    # The tests share their caches as a user's programs do, and each run starts them empty.
    cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    pool = ThreadPoolExecutor(at_once)
    try:
        for ended in as_completed([pool.submit(timed, job) for job in jobs]):
            yield ended.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for group in list(RUNNING):
            kill(group)
        cache.cleanup()


def run(job: Job, timeout: float, cache: str) -> str:
    variables, command = job.variables_and_command()
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, job.log.open("wb") as output:
        results = Path(scratch, "results.json")
        caches = {"VULCL_CACHE_DIR": f"{cache}/vulcl", "XDG_CACHE_HOME": cache}
        process = subprocess.Popen(
            [VULCL, "run", "--", *command],
            cwd=job.test.folder,
            env={**os.environ, **caches, **variables, "CL_CONFORMANCE_RESULTS_FILENAME": str(results)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        RUNNING.add(process.pid)
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            return "timeout"
        finally:
            kill(process.pid)
            RUNNING.remove(process.pid)
            process.wait()
        if status < 0:
            return "crash"
        verdict = job.test.verdict(job.log.read_text(errors="replace"), results)
        return verdict if verdict and status == 0 else "fail"
