"""A file for each format, and replacing a folder's report safely."""
