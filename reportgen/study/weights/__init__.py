"""What a model tells by itself, in terms of the columns that its last step sees."""
