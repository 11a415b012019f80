"""What a run found, and its saved form. Nothing here knows of models."""
