"""Finds out, by compiling alone, which operators reach something that the model lacks."""
