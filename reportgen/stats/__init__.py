"""Metrics and their uncertainty, from predictions alone."""
