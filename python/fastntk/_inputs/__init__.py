"""Images, series, graphs and molecules as users have them, read into arrays."""
