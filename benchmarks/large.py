"""The last case of the suite "speed" at 200,000 rows, which takes over an hour."""

from . import harness, speed


def run() -> None:
    harness.targets()
    speed.many_features(200_000)
