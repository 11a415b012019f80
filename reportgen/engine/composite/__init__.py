"""Engines that are made of other engines."""
