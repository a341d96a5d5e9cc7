"""The benchmark behind `scripts/bench`. `cases.py` lists what it measures."""
