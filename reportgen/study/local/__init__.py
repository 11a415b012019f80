"""What the explanations of single rows share."""
