"""Runs an operator from its own folder: its host code plans the launch, and its kernel runs."""
