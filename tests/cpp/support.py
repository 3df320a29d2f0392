"""Runs small pieces of C++ through perfmodel, and through g++."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import perfmodel as pm

KERNELS = Path(__file__).with_name("kernels")
needs_compiler = pytest.mark.skipif(shutil.which("g++") is None, reason="g++ is not installed")


def load(folder, text, **options):
    path = folder / "kernel.cpp"
    path.write_text(text)
    return pm.load_source(path, **options)


def results(kernel, count, *args):
    out = np.full(count, -12345, np.int64)
    pm.launch(kernel, out, *args)
    return out.tolist()


def native_output(folder, text):
    """The numbers on each line that a program prints. Signed overflow wraps, as it does on the device."""
    (folder / "native.cpp").write_text(text)
    flags = ["-std=c++17", "-w", "-fwrapv", "-ffp-contract=off", "-fsigned-char"]
    subprocess.run(["g++", *flags, "native.cpp", "-o", "native"], cwd=folder, check=True)
    printed = subprocess.run([folder / "native"], capture_output=True, text=True, check=True).stdout
    return [[int(word) for word in line.split()] for line in printed.splitlines()]
