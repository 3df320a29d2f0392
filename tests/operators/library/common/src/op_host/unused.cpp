#error "Nothing uses this file, so it must never be compiled."
