"""Prints the tables of docs/speed.md. Name sections to run only those. Exits with 1 if a "Must" is missed."""

import compileall
import os
import sys
from pathlib import Path

# Before NumPy loads: its baselines get one thread and the best BLAS kernel for this processor.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

from cases import SECTIONS  # noqa: E402
from measuring import HEADER  # noqa: E402


def main(wanted: list[str]) -> int:
    names = [section.__name__ for section in SECTIONS]
    if not set(wanted) <= set(names):
        sys.exit(f"sections: {' '.join(names)}")
    for package in ("perfmodel", "kernels"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    missed = False
    for section in SECTIONS:
        if section.__name__ in (wanted or names):
            print(f"\n### {section.__doc__}\n\n{HEADER}")
            for row in section():
                print(row, flush=True)
                missed |= row.misses
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
