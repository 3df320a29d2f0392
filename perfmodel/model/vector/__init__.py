"""A traced vector function, as plain records."""
