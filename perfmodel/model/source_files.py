"""How a C++ file is recognised, for callers that must not yet pay for importing the compiler."""

SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")
