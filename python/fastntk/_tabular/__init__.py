"""Estimators for raw tables, which learn their kernel."""
