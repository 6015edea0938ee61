"""The code in the README and the docs. As a script, this prints all of the README's."""

import re

from paths import ROOT

#: The imports and variables that the README's first table assumes.
GIVEN = """
import networkx, numpy, pandas
from fastntk import *
rng = numpy.random.default_rng(0)
X, X_new = rng.normal(size=(2, 30, 3))
y, labels = X[:, 0], ["a", "b"] * 2
frame, new = pandas.DataFrame(X), pandas.DataFrame(X_new)
images, new_images = rng.normal(size=(2, 4, 32, 32, 3))
series, new_series = rng.normal(size=(2, 4, 50))
smiles, solubilities = ["CO", "CCCO", "c1ccccc1"], [1.6, 0.6, -1.6]
graphs = new_graphs = [make(n) for n in (4, 5) for make in (networkx.path_graph, networkx.star_graph)]
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def with_code(language):
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in every if blocks(page, language)]


def readme_table():
    cells = re.findall(
        r"\| `([^|]*<br>[^|]*)` \|", (ROOT / "README.md").read_text(encoding="utf-8")
    )
    return "\n".join(cells).replace("`<br>`", "\n")


if __name__ == "__main__":
    print(*blocks(ROOT / "README.md", "python"), GIVEN, readme_table(), sep="\n")
