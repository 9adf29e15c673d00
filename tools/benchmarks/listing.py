"""Reads Intel machine code, as Mesa or ocloc prints it, into one form: a tree of loops and what each one holds."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

OCLOC = re.compile(r"(?:\(.*?\))? +(?P<op>[a-z][\w.]*) *(?:\((?P<lanes>\d+)\|M\d+\))?(?: +\(\w+\)f\S+)?")
MESA = re.compile(r"(?:\([^)]*\) )?(?P<op>[a-z][\w.]*(?: [a-z]+)?)(?:\((?P<lanes>\d+)\))?")
# A multiply-add counts twice, so that fusing changes nothing.
FLOPS = {"add": 1, "mul": 1, "mad": 2, "mac": 2, "madm": 2}
MATH = {"exp": "exp", "log": "log", "sin": "sine", "cos": "sine", "pow": "pow"}
MATH |= dict.fromkeys(["inv", "fdiv", "invm"], "divisions")
MATH |= dict.fromkeys(["rsq", "rsqt", "rsqtm", "sqrt", "sqt"], "roots")
FLOAT = "(:[hd]?f|>[HD]?F)"
SCRATCH = re.compile(r"scratch|OWORD block \w+, bti 25[35]")


@dataclass
class Instruction:
    op: str
    destination: str
    text: str
    lanes: int
    # Whether it runs once for the whole thread, whichever work-items are active.
    is_uniform: bool

    def is_message(self) -> bool:
        return self.op.startswith("send") and "EOT" not in self.text

    def is_padding(self) -> bool:
        """Or a dependency for which no other instruction had room."""
        return bool(re.fullmatch(r"nop|illegal|sync.(nop|allrd|allwr)", self.op))

    def work(self, width: int) -> tuple[str, float] | None:
        """What it does of the source's work, and how much for each work-item."""
        share = 1 if self.is_uniform else self.lanes / width
        op = self.op.split(".")[0]
        if op in FLOPS and re.search(FLOAT + "$", self.destination):
            return "flops", share * FLOPS[op]
        if op == "cmp" and re.search(FLOAT + r"\s", self.text.partition(self.destination)[2]):
            return "comparisons", share
        if function := MATH.get(self.op.replace(" ", ".").removeprefix("math.")):
            return function, share
        if not self.is_message() or "fence" in self.text or SCRATCH.search(self.text):
            return None
        if "barrier" in self.text:
            return "barriers", 1
        if "atomic" in self.text:
            return "atomics", share
        return "stores" if "write" in self.text else "loads", share * self.values()

    def values(self) -> int:
        """How many words a message moves for a work-item. One that is narrower counts as a word too."""
        if named := re.search(r"with ([xyzw]+)", self.text):
            return len(named[1])
        if disabled := re.search(r"Mask = 0x(\w)", self.text):
            return 4 - int(disabled[1], 16).bit_count()
        if block := re.search(r"block \w+ x(\d+)|owords = (\d+)", self.text):
            return 4 * int(block[1] or block[2])
        return 2 if "qword" in self.text else 1


@dataclass
class Region:
    """A loop's body or a whole kernel. The counts are for one work-item, and leave out the loops within."""

    instructions: float = 0
    messages: float = 0
    work: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    loops: list["Region"] = field(default_factory=list)


@dataclass
class Kernel:
    width: int
    spills: int
    has_calls: bool
    body: Region


def instructions_of(listing: str) -> tuple[list[Instruction], dict[str, int]]:
    """Also gives the place of each label."""
    is_mesa = "{ align1" in listing
    # Mesa describes a message on a second line.
    lines = (re.sub(r"\n +", " ", listing) if is_mesa else listing).splitlines()
    code: list[Instruction] = []
    labels = {}
    for line in lines:
        if label := re.match(r"(\w+):\s*$", line):
            labels[label[1]] = len(code)
        elif found := (MESA if is_mesa else OCLOC).match(line):
            operands = line[found.end() :].split()
            lanes = int(found["lanes"] or 1)
            is_uniform = "WE_all" in line or "block" in line or (line.startswith("(W") and lanes < 8)
            code.append(Instruction(found["op"], operands[0] if operands else "", line, lanes, is_uniform))
    return code, labels


def loop_spans(code: list[Instruction], labels: dict[str, int]) -> list[range]:
    """From each backward branch's target to the branch, outer loops first. Spans that cross are one loop."""
    spans: list[range] = []
    for place, instruction in enumerate(code):
        if instruction.op not in ("while", "jmpi", "goto", "goto.b"):
            continue
        start = min((labels[word] for word in instruction.text.split() if word in labels), default=len(code))
        if start <= place:
            for crossed in [span for span in reversed(spans) if span.start < start < span.stop]:
                spans.remove(crossed)
                start = crossed.start
            spans.append(range(start, place + 1))
    return sorted(spans, key=lambda span: (span.start, -span.stop))


def region_of(code: list[Instruction], span: range, within: list[range], width: int, items: int) -> Region:
    region, place = Region(), span.start
    while place < span.stop:
        if within and within[0].start == place:
            loop, *rest = within
            region.loops.append(region_of(code, loop, [it for it in rest if it.start < loop.stop], width, items))
            place, within = loop.stop, [it for it in rest if it.start >= loop.stop]
            continue
        instruction = code[place]
        region.instructions += (not instruction.is_padding()) / items
        region.messages += instruction.is_message() / items
        if work := instruction.work(width):
            region.work[work[0]] += work[1]
        place += 1
    return region


def read(listing: str, group_size: int) -> Kernel:
    code, labels = instructions_of(listing)
    width = int(listing.partition("\n")[0].removeprefix("// SIMD"))
    spills = sum(it.is_message() and "write" in it.text and bool(SCRATCH.search(it.text)) for it in code)
    has_calls = any(it.op.startswith("call") for it in code)
    # A group that is narrower than a thread leaves the other lanes idle.
    body = region_of(code, range(len(code)), loop_spans(code, labels), width, min(width, group_size))
    return Kernel(width, spills, has_calls, body)
