"""What users call to make one run: `launch`, `run` and the `Run` that they return."""
