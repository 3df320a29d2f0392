"""A run beside another, or beside what msprof measured."""

from perfmodel.studies.comparison.figures import Comparison, compare, comparison_of

__all__ = ["Comparison", "compare", "comparison_of"]
