"""Writing a report in each format, and replacing a folder's report safely."""
