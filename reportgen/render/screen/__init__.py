"""What a browser gets beyond the page that is printed: charts that follow the theme, their values, and controls."""
