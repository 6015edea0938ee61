"""The code in the README and the docs."""

import re

from paths import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def with_code(language):
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in every if blocks(page, language)]
