"""Vector functions: their instructions, how they are traced, and the machine code that runs them."""
