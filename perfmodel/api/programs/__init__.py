"""Standalone programs: their own `main()` runs against the model as its device."""
