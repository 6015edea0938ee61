"""Folders of the checkout."""

from pathlib import Path

HELPERS = Path(__file__).parent
STORED = HELPERS.with_name("stored")
ROOT = HELPERS.parents[1]
