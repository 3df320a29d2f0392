"""The few helpers that goldens import from the vendor's test kit. The kit itself comes first if it is installed."""
