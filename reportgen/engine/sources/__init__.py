"""Which raw feature each encoded column comes from."""
