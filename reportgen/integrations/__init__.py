"""Sending a report to other tools."""
