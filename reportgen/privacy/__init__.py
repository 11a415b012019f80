"""What may be saved or shown."""
