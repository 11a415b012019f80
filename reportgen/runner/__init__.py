"""Running a suite of analyses."""
