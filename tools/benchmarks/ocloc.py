"""Compares vulcl's machine code for Intel GPUs with that of Intel's own compiler. It needs no Intel GPU.

It counts the instructions and memory messages of each kernel's deepest loops, for the same work, or of the whole of a
kernel without loops. `ocloc` comes from PATH, or from $OCLOC. Its listings are kept in target/ocloc.

Each line of a list has three fields, with tabs between them: an OpenCL C file, its build options, and its kernels with
their group sizes, as in `gemm=32,8,1 scale=256,1,1`.

examples:
  tools/bench ocloc
  tools/bench ocloc --gpu tgl --list more.txt --only 'gemm|spmv' --keep listings
"""

import argparse
import os
import re
import statistics
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import listing
from .compilers import DEVICES, ROOT, BuildError, Ocloc, Program, our_listing, read_list
from .hot_code import Match, MatchError, hot_code

TITLES = {"skl": "Skylake", "tgl": "Tiger Lake"}
# Counts are shown for this many work-items, so that they are a SIMD16 thread's.
ITEMS = 16
# A kernel is short if Intel's code has at most this many instructions for those work-items.
SHORT = 200


@dataclass
class Row:
    """One kernel on one GPU. In each pair, ours comes first."""

    name: str
    kernels: tuple[listing.Kernel, listing.Kernel] | None = None
    match: Match | None = None
    why_left_out: str = ""

    def counts(self, kind: str) -> list[float]:
        return [ITEMS * getattr(cost, kind) for cost in self.match.costs] if self.match else []

    def ratio(self, kind: str) -> float | None:
        ours, intels = self.counts(kind)
        return ours / intels if ours and intels else None


def labels_of(programs: list[Program]) -> list[str]:
    """A name for each: its file's, with a folder or a number where that isn't enough."""
    labels, seen = [], Counter[str]()
    for program in programs:
        namesakes = {other.path for other in programs if other.path.stem == program.path.stem} - {program.path}
        folders = [part for part in program.path.parts if not any(part in path.parts for path in namesakes)]
        label = f"{folders[-1]}.{program.path.stem}" if namesakes and folders else program.path.stem
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label}-{seen[label]}")
    return labels


def rows_of(
    ocloc: Ocloc, vulcl: Path, options: argparse.Namespace, gpu: str, label: str, program: Program
) -> list[Row]:
    rows = []
    for kernel in program.groups:
        row = Row(f"{label}/{kernel}")
        if not re.search(options.only, row.name):
            continue
        rows.append(row)
        try:
            intels = ocloc.listing(program, kernel, gpu)
            ours = our_listing(vulcl, program, kernel, gpu)
            if options.keep:
                for compiler, text in (("vulcl", ours), ("ocloc", intels)):
                    (options.keep / f"{label}.{kernel}.{gpu}.{compiler}.asm").write_text(text)
            size = program.group_size(kernel)
            row.kernels = listing.read(ours, size), listing.read(intels, size)
            if any(it.has_calls for it in row.kernels):
                raise MatchError("it calls subroutines")
            row.match = hot_code(row.kernels[0].body, row.kernels[1].body)
        except (BuildError, MatchError) as why:
            row.why_left_out = str(why)
    return rows


def table(rows: list[Row]) -> str:
    lines = ["| Kernel | SIMD | Spills | Unrolled | Instructions | Ratio | Messages | Ratio |", "|---|" + "--:|" * 7]
    for row in rows:
        if row.kernels and row.match:
            ours, intels = row.kernels
            cells = [row.name, f"{ours.width} / {intels.width}", f"{ours.spills} / {intels.spills}"]
            cells.append(row.match.unrolling)
            for kind in ("instructions", "messages"):
                ratio = row.ratio(kind)
                cells += [" / ".join(f"{round(n, 1):g}" for n in row.counts(kind)), f"{ratio:.2f}" if ratio else ""]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def summary(classes: dict[str, list[Row]]) -> str:
    lines = ["| Geometric mean | Kernels | Instructions | Messages | With more messages |", "|---|" + "--:|" * 4]
    for title, rows in classes.items():
        cells = [title, str(len(rows))]
        for kind in ("instructions", "messages"):
            ratios = [ratio for row in rows if (ratio := row.ratio(kind))]
            cells.append(f"{statistics.geometric_mean(ratios):.2f}" if ratios else "")
        cells.append(str(sum(ours > intels + 1e-6 for ours, intels in (row.counts("messages") for row in rows))))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def report(gpu: str, rows: list[Row]) -> str:
    loops = [row for row in rows if row.match and row.match.depth]
    whole = [row for row in rows if row.match and not row.match.depth]
    short = [row for row in whole if row.counts("instructions")[1] <= SHORT]
    spilling = [row.name for row in rows if row.kernels and row.kernels[0].spills and not row.kernels[1].spills]
    left_out = defaultdict(list)
    for row in rows:
        if row.why_left_out:
            left_out[row.why_left_out].append(row.name)
    parts = [
        f"## {TITLES[gpu]}",
        table(loops + whole),
        summary({"Hot loops": loops, "Kernels without loops": whole, "Of those, the short ones": short}),
        f"Only vulcl spills in: {', '.join(spilling) or 'none'}.",
        *(f"Left out ({why}): {', '.join(names)}." for why, names in left_out.items()),
    ]
    return "\n\n".join(parts)


def main(arguments: list[str], vulcl: Path) -> None:
    parser = argparse.ArgumentParser("bench ocloc", None, __doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", default=",".join(DEVICES), help="the GPUs to compile for (default: %(default)s)")
    parser.add_argument("--list", type=Path, action="append", default=[], metavar="FILE", help="add these kernels")
    parser.add_argument("--only", default="", metavar="REGEX", help="compare only the kernels whose names match")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write both compilers' listings there")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="compilers at once (default: one a core)")
    options = parser.parse_args(arguments)
    if unknown := set(options.gpu.split(",")) - set(DEVICES):
        parser.error(f"--gpu takes {' and '.join(DEVICES)}, not {', '.join(unknown)}")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    for path in (vulcl, *options.list):
        if not path.is_file():
            sys.exit(f"bench: there is no file {path}")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    programs = [it for path in (ROOT / "kernels/benchmarks/groups.txt", *options.list) for it in read_list(path)]
    ocloc = Ocloc()
    print(f"Each pair is vulcl's figure and that of ocloc {ocloc.version}. Counts are for {ITEMS} work-items.")
    for gpu in options.gpu.split(","):
        with ThreadPoolExecutor(options.jobs) as pool:
            found = pool.map(partial(rows_of, ocloc, vulcl, options, gpu), labels_of(programs), programs)
            print(f"\n{report(gpu, [row for rows in found for row in rows])}", flush=True)
