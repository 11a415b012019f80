"""The made-up rows that LIME is fitted on, and the terms that describe them."""
