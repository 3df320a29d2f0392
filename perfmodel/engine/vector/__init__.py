"""What a traced vector function does: the instruction table, its machine code and its UB footprint."""
