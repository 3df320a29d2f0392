"""Published cases, rebuilt from their descriptions and run through the timing model."""
