"""Text, pictures and files that show a run."""
