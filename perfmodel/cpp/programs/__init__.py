"""Builds and runs standalone programs: files with kernels and a `main()` that launches them."""
