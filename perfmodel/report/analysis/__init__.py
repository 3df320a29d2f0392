"""Tables and explanations, computed from a finished timeline."""
