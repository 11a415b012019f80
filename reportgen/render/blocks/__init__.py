"""Rendered HTML as blocks, from which the formats that are not HTML are written."""
