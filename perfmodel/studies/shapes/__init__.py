"""Searches an operator's shapes for one that fails."""
