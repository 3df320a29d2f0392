"""Goldens import the same names from here and from `dtypes`."""

from .dtypes import *  # noqa: F403
