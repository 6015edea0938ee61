"""Gaussian processes in the core: whole fits for the estimators, and single steps for analysis."""
