"""The measurements. A suite is a function that yields figures, and is named in `catalog`.

Suites use only fastntk's public API, and read no other suite's results.
"""
