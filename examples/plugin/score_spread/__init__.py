"""An example of an analysis for reportgen."""
