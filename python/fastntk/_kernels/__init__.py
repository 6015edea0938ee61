"""The scikit-learn kernels, and the one interface through which the rest uses any kernel."""
