"""Real bytes: global memory, each core's UB, and the machine code that replays commands on them."""
