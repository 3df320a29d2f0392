"""Prints the benchmark's tables. Exits with 1 if a "Must" is missed."""

import argparse
import compileall
import os
import sys
from pathlib import Path

# Before NumPy loads: its baselines get one thread and the best BLAS kernel for this processor.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

from cases import SECTIONS  # noqa: E402
from measuring import table_head, table_line  # noqa: E402


def main() -> int:
    names = [section.__name__ for section in SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"run only these of: {', '.join(names)}")
    parser.add_argument("--no-targets", action="store_true", help="print only the figures, as docs/speed.md has them")
    options = parser.parse_args()
    wanted, with_targets = options.sections, not options.no_targets
    if unknown := set(wanted) - set(names):
        parser.error(f"no section is called {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    for package in ("perfmodel", "kernels"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    missed = False
    for section in SECTIONS:
        if section.__name__ in (wanted or names):
            print(f"\n### {section.__doc__}\n\n{table_head(with_targets=with_targets)}")
            for row in section():
                print(table_line(row.cells(with_targets=with_targets)), flush=True)
                missed |= row.misses
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
