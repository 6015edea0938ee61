"""The code in the README and the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def with_code(language):
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in every if blocks(page, language)]
