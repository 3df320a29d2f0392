"""A folder that goldens find on their import path."""
