"""Reads an operator's folder as its own build would: by convention, and from its build files."""
