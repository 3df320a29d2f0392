"""Explains a finished run: `analysis` works the explanation out, and `views` shows it."""
