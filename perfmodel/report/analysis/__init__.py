"""Stage 4: tables and explanations, computed from a finished timeline."""
