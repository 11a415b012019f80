"""Documents and exports, made from the saved form of a report and nothing else."""
