"""Exact, compiled answers for tree ensembles."""
