"""Builds host code against stand-ins for the toolkit, and runs it in a child process."""
