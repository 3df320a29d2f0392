"""SIMT: functions that many threads run, each as machine code."""
