"""Builds and runs standalone programs: files with kernels and a `main()` that launches them."""

SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")
