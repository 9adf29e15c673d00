"""Gets the listings of a kernel's machine code from Intel's `ocloc` and from `vulcl compile`.

Neither states its SIMD width, so a first line such as `// SIMD16` is added to each.
"""

import hashlib
import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "target/ocloc"
# Without a revision, ocloc builds for an early Tiger Lake that needs a loop around each 64-bit access.
DEVICES = {"skl": ["-device", "skl"], "tgl": ["-device", "tgllp", "-revision_id", "3"]}
TIMEOUT_S = 300


class BuildError(Exception):
    """A compiler gave no listing."""


@dataclass
class Program:
    path: Path
    options: str
    groups: dict[str, str]

    def source(self) -> str:
        text = self.path.read_text(errors="replace")
        if self.path != ROOT / "kernels/benchmarks/everyday.cl":
            return text
        # Its host program supplies the kernels' parameters.
        prelude = (ROOT / "tools/benchmarks/kernels.c").read_text().partition("prelude[] =")[2].partition(";")[0]
        return "".join(re.findall(r'"(.*)"', prelude)).replace("\\n", "\n") + text

    def run(self, command: list[str], folder: str) -> str:
        """Runs a compiler in `folder`, on a copy of the source there, and returns its output."""
        Path(folder, "source.cl").write_text(self.source())
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise BuildError(f"{Path(command[0]).name} took over {TIMEOUT_S} s") from None
        if done.returncode != 0:
            error = re.search(r"error: (.*)", done.stdout + done.stderr)
            raise BuildError(f"{Path(command[0]).name} failed: {error[1] if error else f'status {done.returncode}'}")
        return done.stdout

    def group_size(self, kernel: str) -> int:
        return math.prod(map(int, self.groups[kernel].split(",")))

    def all_options(self) -> str:
        return f"{self.options} -I {self.path.parent}".strip()

    def headers(self) -> list[str]:
        """The text of every file that the source may include."""
        folders = [self.path.parent, *map(Path, re.findall(r"(?:^| )-I ?(\S+)", self.options))]
        texts, seen = [self.source()], set[Path]()
        for text in texts:
            names = re.findall(r'#\s*include\s*["<](.*)[">]', text)
            for header in [(folder / name).resolve() for name in names for folder in folders]:
                if header not in seen and header.is_file():
                    seen.add(header)
                    texts.append(header.read_text(errors="replace"))
        return texts[1:]


def read_list(path: Path) -> list[Program]:
    programs = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = re.fullmatch(r"([^\t]+)\t([^\t]*)\t((?:\w+=\d+(?:,\d+){0,2} *)+)", line)
        if not fields:
            sys.exit(f"bench: {path}:{number}: expected PATH, OPTIONS and KERNEL=X,Y,Z..., with tabs between them")
        source = (path.parent / fields[1]).resolve()
        if not source.is_file():
            sys.exit(f"bench: {path}:{number}: there is no file {source}")
        programs.append(Program(source, fields[2], dict(re.findall(r"(\w+)=(\S+)", fields[3]))))
    return programs


class Ocloc:
    def __init__(self) -> None:
        found = shutil.which(os.environ.get("OCLOC", "ocloc"))
        if not found:
            sys.exit("bench: Intel's ocloc isn't on PATH, nor does OCLOC name it")
        self.command = os.path.abspath(found)
        with tempfile.TemporaryDirectory() as folder:
            query = [self.command, "query", "OCL_DRIVER_VERSION"]
            subprocess.run(query, cwd=folder, capture_output=True)
            answer = Path(folder, query[-1])
            if not answer.exists():
                sys.exit(f"bench: {shlex.join(query)} gave no version")
            self.version = answer.read_text().strip("\0 \n")

    def listing(self, program: Program, kernel: str, gpu: str) -> str:
        inputs = [self.version, DEVICES[gpu], program.options, program.source(), program.headers()]
        entry = CACHE / f"{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()}.json"
        if not entry.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            draft = entry.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(self.compile(program, gpu)))
            draft.replace(entry)
        listings: dict[str, str] = json.loads(entry.read_text())
        if kernel not in listings:
            raise BuildError(listings.get("", "ocloc's program lacks it"))
        return listings[kernel]

    def compile(self, program: Program, gpu: str) -> dict[str, str]:
        """Each kernel's listing, or the reason for a failure under an empty name."""
        with tempfile.TemporaryDirectory() as folder:
            files = ["-file", "source.cl", "-output", "program", "-output_no_suffix"]
            try:
                program.run([self.command, "compile", *files, *DEVICES[gpu], "-options", program.all_options()], folder)
            except BuildError as why:
                return {"": str(why)}
            # The names of the binary and of the listings depend on ocloc's version.
            binary = "program.bin" if Path(folder, "program.bin").exists() else "program"
            dump = Path(folder, "dump")
            dump.mkdir()
            program.run([self.command, "disasm", "-file", binary, *DEVICES[gpu][:2], "-dump", str(dump)], folder)
            if any(dump.glob("*_KernelHeap.dat")):
                sys.exit("bench: ocloc can't disassemble without libiga64.so, which Debian has in libigc-dev")
            paths = [path for path in dump.iterdir() if path.suffix == ".asm"]
            names = [path.stem.removeprefix(".text.").removesuffix("_KernelHeap") for path in paths]
            widths = widths_in(dump)
            pairs = zip(names, paths, strict=True)
            return {name: f"// SIMD{widths[name]}\n{path.read_text()}" for name, path in pairs if name in widths}


def widths_in(dump: Path) -> dict[str, int]:
    """Each kernel's SIMD width, from the description of either of ocloc's binary formats."""
    if (dump / ".ze_info").exists():
        found = re.findall(r"- name: +(\w+).*?simd_size: +(\d+)", (dump / ".ze_info").read_text(), re.DOTALL)
        return {name: int(width) for name, width in found}
    # Token 23 is the execution environment, and its fourth word the width.
    pattern = r"KernelName (\w+).*?Token 23\s.*?Hex(?: \w+){12} (\w+)"
    found = re.findall(pattern, (dump / "PTM.txt").read_text(errors="replace"), re.DOTALL)
    return {name: int(width, 16) for name, width in found}


def our_listing(vulcl: Path, program: Program, kernel: str, gpu: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        what = ["source.cl", f"--options={program.all_options()}", "--kernel", kernel]
        how = ["--for", gpu, "--stats", "--group", program.groups[kernel], "--output", "."]
        figures = program.run([str(vulcl), "compile", *what, *how], folder)
        width = re.search(rf"^{kernel} +(\d+)", figures, re.MULTILINE)
        listing = Path(folder, f"{kernel}.asm")
        if not width or not listing.exists():
            raise BuildError("vulcl wrote no listing")
        return f"// SIMD{width[1]}\n{listing.read_text()}"
