"""Speed, measured. Run `python -m benchmarks --help`."""
