"""Judging results: gates, and the comparison of two models. Nothing here knows of models or data."""
