"""Speed, calibration and fault benchmarks: `python -m benchmarks [NAME...] [--quick]`."""
