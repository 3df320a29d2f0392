"""Runs a kernel: `pipeline.py` records it, replays it on real bytes, checks it and times it."""
