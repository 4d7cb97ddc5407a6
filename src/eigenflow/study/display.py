"""A result as Python's prompt and a notebook show it."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eigenflow.study.result import Result


def as_text(result: "Result") -> str:
    lines = [result.headline]
    if result.comparison:
        lines += [*(table.to_string() for table in result.tables()), result.comparison.advice]
        lines += _remarks(result)
    if found := result.neighbours:
        lines += [found.method, found.overview().to_string(), found.advice]
    if result.test:
        lines += [result.test.headline, *(table.to_string() for table in result.test.tables())]
    lines += [f"Check: {finding.message}" for finding in result.findings if finding.attention]
    if notes := [finding.code for finding in result.findings if not finding.attention]:
        lines.append(f"Also in .findings: {', '.join(dict.fromkeys(notes))}")
    return "\n".join(lines)


def as_html(result: "Result") -> str:
    page = f"<p><strong>{escape(result.headline)}</strong></p>"
    if result.comparison:
        page += "".join(table.to_html() for table in result.tables())
        page += f"<p>{escape(result.comparison.advice)}</p>"
        page += f"<p>{escape(' '.join(_remarks(result)))}</p>"
    if found := result.neighbours:
        page += f"<p>{escape(found.method)}</p>{found.overview().to_html()}"
        page += f"<p>{escape(found.advice)}</p>"
    if result.test:
        page += f"<p>{escape(result.test.headline)}</p>"
        page += "".join(table.to_html() for table in result.test.tables())
    notes = "".join(
        f"<li>{'<b>Check:</b> ' * finding.attention}{escape(finding.message)}</li>"
        for finding in result.findings
    )
    return f"{page}<ul>{notes}</ul>"


def _remarks(result: "Result") -> list[str]:
    positive = result.comparison.positive if result.comparison else None
    named = "" if positive is None else f"The positive class is {positive!r}."
    return [remark for remark in (result.tuning, named) if remark]
