"""Stage 1: runs a kernel for every core and records the commands that each issues."""
