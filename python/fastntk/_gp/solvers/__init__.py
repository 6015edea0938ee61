"""Ways to condition a Gaussian process on its observations."""
