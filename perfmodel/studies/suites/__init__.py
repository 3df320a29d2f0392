"""Runs the test cases that operators bring along, against their own goldens."""
