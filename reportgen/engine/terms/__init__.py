"""Exact, compiled answers for sums of lookup tables."""
