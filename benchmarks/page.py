"""Write the tables of docs/benchmarks.md from the data files.

A table stands between the lines `<!-- table: NAME -->` and `<!-- end -->`, with a caption that
names its suites.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import storage
from .figures import Figure, quantity
from .page_tables import TABLES, Table

PATH = Path(__file__).parents[1] / "docs" / "benchmarks.md"

_BLOCK = re.compile(r"<!-- table: (.+?) -->\n.*?<!-- end -->", re.DOTALL)
_FIELD = re.compile(r"\{([^{}:]+)(?::([^{}]+))?\}")


def update() -> None:
    text = with_current_tables(PATH.read_text(encoding="utf-8"))
    PATH.write_text(text, encoding="utf-8")


def with_current_tables(text: str) -> str:
    return _BLOCK.sub(lambda found: _block(found[1]), text)


def _block(name: str) -> str:
    table = TABLES[name]
    suites = ", ".join(f"`{suite}`" for suite in table.suites)
    return f"<!-- table: {name} -->\n\n{_figures(table)}\n\nFrom {suites}.\n\n<!-- end -->"


def _markdown(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (titles, *rows)]
    lines.insert(1, "|" + "---|" * len(titles))
    return "\n".join(lines)


def _figures(table: Table) -> str:
    """Raise ValueError if a named case or a column has no figures, as after a change of names."""
    cases = storage.read_cases(table.suites)
    rows = {}
    for case in table.cases or cases:
        cells = [_cell(templates, cases.get(case, {})) for templates in table.columns.values()]
        if any(cells):
            rows[case] = cells
        elif table.cases:
            raise ValueError(f"{table.suites} have no figures for the row {case!r}.")
    for index, title in enumerate(table.columns):
        if not any(cells[index] for cells in rows.values()):
            raise ValueError(f"{table.suites} have no figures for the column {title!r}.")
    titles = [table.heading, *table.columns]
    return _markdown(titles, ([case, *cells] for case, cells in rows.items()))


def _cell(templates: str, figures: dict[str, Figure]) -> str:
    def fill(field: re.Match[str]) -> str:
        measure, style = field.groups()
        figure = figures[measure]
        return format(figure.value, style) if style else quantity(figure.value, figure.unit)

    for template in templates.split("|"):
        if all(measure in figures for measure, _ in _FIELD.findall(template)):
            return _FIELD.sub(fill, template)
    return ""
