"""Blocks as a PowerPoint deck."""
