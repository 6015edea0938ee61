"""Write the tables of docs/benchmarks.md from the data files.

A table stands between the lines `<!-- table: NAME -->` and `<!-- end -->`, with a caption that
names its suites.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import storage
from .catalog import SUITES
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
    if name == "machines":
        text = _machines()
    else:
        table = TABLES[name]
        text = f"{_figures(table)}\n\n{_caption(table)}"
    return f"<!-- table: {name} -->\n\n{text}\n\n<!-- end -->"


def _markdown(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (titles, *rows)]
    lines.insert(1, "|" + "---|" * len(titles))
    return "\n".join(lines)


def _results(suites: Iterable[str]) -> list[storage.Result]:
    return [result for result in map(storage.read, suites) if result]


def _machine_names() -> dict[storage.Machine, str]:
    """Give each machine a letter, in the order of the catalog."""
    machines = dict.fromkeys(result.machine for result in _results(SUITES))
    return {machine: chr(ord("A") + index) for index, machine in enumerate(machines)}


def _machines() -> str:
    rows = []
    for machine, name in _machine_names().items():
        hardware = f"{machine.processor}, {machine.cores} cores, {machine.memory_gb} GB"
        rows.append([name, hardware, f"`{machine.backend}`", machine.blas, machine.software])
    return _markdown(["machine", "hardware", "back end", "BLAS", "software"], rows)


def _caption(table: Table) -> str:
    """Name the table's suites, with the machine and the commit of each."""
    machine_names = _machine_names()
    suites_by_origin: dict[str, list[str]] = {}
    for result in _results(table.suites):
        origin = f"machine {machine_names[result.machine]}, commit {result.commit}"
        suites_by_origin.setdefault(origin, []).append(f"`{result.suite}`")
    parts = [f"{', '.join(suites)} ({origin})" for origin, suites in suites_by_origin.items()]
    return f"From {'; '.join(parts)}."


def _figures(table: Table) -> str:
    """Raise ValueError if a named case or a column has no figures, as after a change of names."""
    cases = storage.read_cases(table.suites)
    rows = {}
    for case in table.cases or cases:
        cells = [_cell(templates, cases.get(case, {})) for templates in table.columns.values()]
        if any(cells):
            rows[case] = _with_lowest_in_bold(cells) if table.bold_lowest else cells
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


def _with_lowest_in_bold(cells: list[str]) -> list[str]:
    lowest = min(cells, key=lambda cell: float(cell.replace(",", "")))
    return [f"**{cell}**" if cell == lowest else cell for cell in cells]
