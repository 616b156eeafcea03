"""chart: `python -m benchmarks.discovery.chart [--seeds N] [--only ...]`."""

from benchmarks.discovery.lengths import main

if __name__ == "__main__":
    main("chart", {"defaults": {}, "slack=0": {"slack": 0}})
