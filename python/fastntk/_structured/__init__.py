"""The estimators for images, series, graphs and molecules."""
