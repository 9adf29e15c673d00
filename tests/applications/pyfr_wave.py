"""PyFR carries a wave of density through a periodic square, in doubles. Euler's equations only move such a wave.

Its adaptive time step takes a reduction with 64-bit atomics.
"""

import subprocess
from pathlib import Path

CELLS = 6
SETTINGS = """
[backend]
precision = double
[constants]
gamma = 1.4
[solver]
system = euler
order = 3
[solver-time-integrator]
scheme = rk45
controller = pi
tstart = 0
tend = 0.1
dt = 0.002
atol = 1e-8
rtol = 1e-8
errest-norm = uniform
[solver-interfaces]
riemann-solver = rusanov
[solver-interfaces-line]
flux-pts = gauss-legendre
[solver-elements-quad]
soln-pts = gauss-legendre
[soln-ics]
rho = 1 + 0.2*sin(2*pi*(x + y))
u = 1
v = 0.5
p = 1
[soln-plugin-integrate]
nsteps = 5
file = error.csv
header = true
quad-deg = 9
int-squared = pow(rho - 1 - 0.2*sin(2*pi*(x + y - 1.5*t)), 2)
"""


def mesh() -> str:
    """The unit square, in Gmsh's format 2.2."""

    def node(x: int, y: int) -> int:
        return y * (CELLS + 1) + x + 1

    names = ['1 1 "periodic_0_l"', '1 2 "periodic_0_r"', '1 3 "periodic_1_l"', '1 4 "periodic_1_r"', '2 5 "fluid"']
    nodes = [f"{node(x, y)} {x / CELLS} {y / CELLS} 0" for y in range(CELLS + 1) for x in range(CELLS + 1)]
    elements = []
    for i in range(CELLS):
        elements += [f"1 2 {side} {side} {node(x, i)} {node(x, i + 1)}" for side, x in ((1, 0), (2, CELLS))]
        elements += [f"1 2 {side} {side} {node(i, y)} {node(i + 1, y)}" for side, y in ((3, 0), (4, CELLS))]
        elements += [f"3 2 5 5 {node(i, y)} {node(i + 1, y)} {node(i + 1, y + 1)} {node(i, y + 1)}" for y in range(CELLS)]
    numbered = [f"{number} {element}" for number, element in enumerate(elements, 1)]
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat"]
    for section, rows in (("PhysicalNames", names), ("Nodes", nodes), ("Elements", numbered)):
        lines += [f"${section}", str(len(rows)), *rows, f"$End{section}"]
    return "\n".join(lines) + "\n"


Path("square.msh").write_text(mesh())
Path("wave.ini").write_text(SETTINGS)
subprocess.run(["pyfr", "import", "square.msh", "square.pyfrm"], check=True)
subprocess.run(["pyfr", "run", "-b", "opencl", "square.pyfrm", "wave.ini"], check=True)
time, squared = map(float, Path("error.csv").read_text().splitlines()[-1].split(","))
print(f"error at t = {time}:", squared**0.5)
# A wave that had stayed in its place would be 0.06 off by then. The mesh alone accounts for 1e-4.
assert time > 0.05 and squared**0.5 < 2e-4
