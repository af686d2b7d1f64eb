"""Turns figures into the tables and the chart of docs/performance.md."""

import math
from dataclasses import dataclass, field
from html import escape

from measure import ROOT

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "nexmark.svg"


@dataclass
class Section:
    """What one workload found."""

    paragraphs: list[str] = field(default_factory=list)
    verdicts: list[list[str]] = field(default_factory=list)
    chart: str = ""

    def table(self, *rows: list[str]) -> None:
        self.paragraphs.append(markdown_table(*rows))

    def at_least(self, what: str, figure: float, target: float) -> None:
        self.verdicts.append([what, f"{figure:,.2f}", f"at least {target:g}", "yes" if figure >= target else "**no**"])

    def at_most(self, what: str, figure: float, target: float) -> None:
        self.verdicts.append([what, f"{figure:,.2f}", f"at most {target:g}", "yes" if figure <= target else "**no**"])

    def text(self) -> str:
        verdicts = [markdown_table(["what", "measured", "target", "met"], *self.verdicts)] if self.verdicts else []
        return "\n\n".join(self.paragraphs + verdicts)


def markdown_table(heading: list[str], *rows: list[str]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def ratio_chart(title: str, series: list[str], ratios: dict[str, list[float]]) -> str:
    """A pair of bars for each name, on a linear scale from zero."""
    colours = ["#2166ac", "#e08214"]
    left, top, width, bar = 50, 56, 600, 9
    pitch = bar * len(series) + 8
    most = 10 * math.ceil(max(max(values) for values in ratios.values()) / 10)
    bottom = top + pitch * len(ratios)
    parts = ['<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{left}" y="20" font-size="14">{escape(title)}</text>']
    for index, (name, colour) in enumerate(zip(series, colours)):
        parts.append(f'<text x="{left + 200 * index}" y="40" fill="{colour}">&#9632; {escape(name)}</text>')
    for tick in range(0, most + 1, 10):
        x = left + width * tick // most
        parts.append(f'<path d="M{x} {top - 4}V{bottom}" stroke="#ddd"/>'
                     f'<text x="{x}" y="{bottom + 14}" text-anchor="middle">{tick}</text>')
    for row, (name, values) in enumerate(ratios.items()):
        y = top + row * pitch
        parts.append(f'<text x="{left - 8}" y="{y + bar + 4}" text-anchor="end">{escape(name)}</text>')
        for index, (value, colour) in enumerate(zip(values, colours)):
            parts.append(f'<rect x="{left}" y="{y + index * bar}" width="{width * value / most:.0f}" '
                         f'height="{bar - 1}" fill="{colour}"/>')
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 30}" height="{bottom + 24}" '
                      'font-family="sans-serif" font-size="11">', *parts, "</svg>\n"])


def write(name: str, section: Section) -> None:
    """Replaces what stands between the workload's two comments, if the page has them."""
    before, comment, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
    if not comment:
        return
    PAGE.write_text(f"{before}{comment}{section.text()}\n{rest[rest.index('<!-- end -->'):]}")
    if section.chart:
        CHART.write_text(section.chart)
