"""Speed, memory and accuracy beside the peers. `python -m benchmarks` lists the suites."""
