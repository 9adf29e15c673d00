"""GROMACS runs a box of water for 20 steps. The energies with the GPU's forces are those with the CPU's."""

import subprocess
from pathlib import Path


def gmx(arguments: str, answers: str = "") -> None:
    subprocess.run(["gmx", "-quiet", *arguments.split()], input=answers, text=True, check=True)


def potential_energies(device: str) -> list[float]:
    gmx(f"mdrun -s water.tpr -deffnm {device} -nb {device} -pme cpu -ntmpi 1 -ntomp 1 -notunepme")
    gmx(f"energy -f {device}.edr -o {device}.xvg -xvg none", "Potential\n")
    return [float(line.split()[1]) for line in Path(f"{device}.xvg").read_text().splitlines()]


topology = ['#include "oplsaa.ff/forcefield.itp"', '#include "oplsaa.ff/spce.itp"', "[system]", "water", "[molecules]"]
settings = "nsteps=20 dt=0.0005 nstcalcenergy=10 nstenergy=10 coulombtype=pme rcoulomb=0.9 rvdw=0.9".split()
Path("water.top").write_text("\n".join(topology) + "\n")
Path("water.mdp").write_text("\n".join(settings) + "\n")
gmx("solvate -cs spc216.gro -box 2.2 -o water.gro -p water.top")
gmx("grompp -f water.mdp -c water.gro -p water.top -o water.tpr -maxwarn 2")
on_cpu, on_gpu = potential_energies("cpu"), potential_energies("gpu")
difference = max(abs(gpu / cpu - 1) for cpu, gpu in zip(on_cpu, on_gpu, strict=True))
print("largest relative difference:", difference)
assert len(on_cpu) == 3 and difference < 1e-4
