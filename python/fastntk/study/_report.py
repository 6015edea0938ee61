"""The self-contained HTML report."""

import base64
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

from .._config import __version__
from . import _published
from ._cases import COLUMNS, Outcome, all_cases, our_figures
from ._findings import Finding, Outcomes, findings
from ._published import EXEMPT, FAR, MATCH, MISS, NEAR, Verdict

_HEAD = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Laplace versus NTK</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 64rem;
        margin: 2rem auto; padding: 0 1rem; color: #222 }}
h2 {{ margin-top: 2.5rem }} img {{ max-width: 100% }} summary {{ cursor: pointer }}
table {{ border-collapse: collapse; font-size: 14px; margin: .5rem 0; display: block; overflow-x: auto }}
th, td {{ padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: left }}
.miss {{ background: #fdd }}
</style>
<h1>Laplace versus NTK</h1>
<p>A reproduction, with fastntk {__version__}, of: Ronaldas Paulius Lencevicius,
<a href="https://arxiv.org/abs/2208.03761">An Empirical Analysis of the Laplace and Neural Tangent
Kernels</a>, master's thesis, California State Polytechnic University, Pomona, 2022. Concrete is by
I-Cheng Yeh (1998) and Forest Fires by P. Cortez and A. Morais (2007), both from the UCI repository.</p>"""

_MEANINGS = {
    MATCH: "within the tolerance",
    MISS: "should reproduce, and is outside the tolerance",
    NEAR: "the study's noise had no seed; within the spread between seeds",
    FAR: "the study's noise had no seed; outside the usual spread between seeds",
    EXEMPT: "the published fit is another optimum, or collapses to a constant",
}


def _cell(value: object) -> str:
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    return f"<td>{escape(text)}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["<tr>" + "".join(f"<th>{escape(cell)}" for cell in header)]
    for row in rows:
        start = "<tr class=miss>" if row[-1] == MISS else "<tr>"
        lines.append(start + "".join(map(_cell, row)))
    return "<table>" + "\n".join(lines) + "</table>"


def _comparison(verdicts: list[Verdict], outcomes: Outcomes) -> str:
    values = our_figures(outcomes)
    rows = []
    for v in verdicts:
        rows.append([*v.key, v.ours, v.published, v.rule, v.verdict])
        if v.key.metric == "r2_swapped":
            true = v.key._replace(metric="r2")
            rows.append([*true, values[true], "", "", "the true R²"])
    return _table([*COLUMNS[:-1], "ours", "published", "tolerance", "verdict"], rows)


def _section(finding: Finding, verdicts: list[Verdict], outcomes: Outcomes) -> str:
    picture = io.BytesIO()
    finding.figure.savefig(picture, format="png", dpi=100)
    source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    parts = [
        f"<h2>{escape(finding.title)}</h2><p>{escape(finding.sentence)}</p>",
        f'<img alt="{escape(finding.title)}" src="{source}">',
    ]
    for table in finding.tables:
        if own := [v for v in verdicts if v.key.table == table]:
            counts = ", ".join(f"{n} {name}" for name, n in Counter(v.verdict for v in own).items())
            name = table.replace("Fig", "Figure ") if "Fig" in table else f"Table {table}"
            parts.append(
                f"<details><summary>{name}: {counts}</summary>{_comparison(own, outcomes)}</details>"
            )
    return "\n".join(parts)


def _published_optimum(outcome: Outcome, published: float) -> tuple[float | str, str]:
    """Return the best evidence among our starts that end near a published R², and its source."""
    alike = [(evidence, r2) for evidence, r2 in outcome["optima"] if abs(r2 - published) <= 0.015]
    if not alike:
        return "unknown", "no start of ours ends there"
    evidence, r2 = max(alike)
    return evidence, f"our start that ends at R² {r2:.3f}"


def _optima(verdicts: list[Verdict], outcomes: Outcomes) -> str:
    differing = {
        v.key: _published.number(v.published)
        for v in verdicts
        if v.verdict != MATCH and v.key.metric.startswith("r2@")
    }
    rows: list[list[object]] = []
    for case, outcome in outcomes.items():
        theirs = outcome.get("published_evidence")
        if theirs is not None and outcome["evidence"] > theirs + 1e-3:
            rows.append([case.name, outcome["evidence"], theirs, "its published parameters"])
        for key in our_figures({case: outcome}):
            if key in differing:
                evidence, source = _published_optimum(outcome, differing[key])
                rows.append([case.name, outcome["evidence"], evidence, source])
    if not rows:
        return ""
    header = ["case", "our log evidence", "the published fit's", "taken from"]
    return "<h2>Where we reach a better optimum</h2>" + _table(header, rows)


def _searches(outcomes: Outcomes) -> str:
    count = 0
    differing = []
    for case, outcome in outcomes.items():
        for kernel, (theirs, ours, deviation) in outcome.get("searches", {}).items():
            count += 1
            rounding = 1e-6 * deviation + 1e-4 * theirs
            if abs(theirs - ours) > rounding:
                differing.append((case.name, kernel, theirs, ours))
    if not count:
        return ""
    better = sum(ours < theirs for _, _, theirs, ours in differing)
    header = ["case", "kernel", "RMSE by the study's search", "by match_posterior"]
    return (
        "<h2>The search for a length scale</h2><p>The tables above use the study's search. Of "
        f"{count} searches, <code>match_posterior</code> finds a nearer mean in {better} "
        f"and a farther one in {len(differing) - better}.</p>"
        f"<details><summary>The differences</summary>{_table(header, differing)}</details>"
    )


def render(outcomes: Outcomes, verdicts: list[Verdict], notes: list[str]) -> str:
    """Return the page."""
    counts = Counter(v.verdict for v in verdicts)
    summary = [(verdict, counts[verdict], meaning) for verdict, meaning in _MEANINGS.items()]
    parts = [_HEAD, _table(["verdict", "figures", "meaning"], summary)]
    if absent := Counter(case.experiment for case in all_cases() if case not in outcomes):
        listed = ", ".join(f"{name} ({n} cases)" for name, n in absent.items())
        notes = [*notes, f"Not run: {listed}."]
    parts += [f"<p><b>{escape(note)}</b></p>" for note in notes]
    parts += [_section(finding, verdicts, outcomes) for finding in findings(outcomes)]
    for title, kind in (
        ("Every miss", MISS),
        ("Far from the published figure, with other noise", FAR),
    ):
        own = [v for v in verdicts if v.verdict == kind]
        parts.append(f"<h2>{title}</h2>" + (_comparison(own, outcomes) if own else "<p>None.</p>"))
    return "\n".join([*parts, _optima(verdicts, outcomes), _searches(outcomes), "</html>\n"])
