"""The views of the analyses that explain the model. Each file is named after its analysis."""
