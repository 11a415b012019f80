"""The views of the analyses that test the data and the predictions. Each file is named after its analysis."""
