"""Turns a kernel's IR into machine code that checks every step and logs its calls."""
