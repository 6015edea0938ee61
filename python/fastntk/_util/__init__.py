"""Checks, memory, progress and interrupts. Nothing here knows of kernels."""
