"""Both UIs render descriptions as Markdown, and ours quote users' column names."""

import re
from urllib.parse import quote

import pandas as pd


def as_text(text: str) -> str:
    r"""Escape whatever would start a link, an image, a tag, a table cell or emphasis.

    >>> print(as_text("![x](y) <b>"))
    !\[x\](y) &lt;b&gt;
    """
    text = re.sub(r"([\\`*_\[\]#])", r"\\\1", " ".join(text.split()))
    for character, entity in (("&", "amp"), ("<", "lt"), (">", "gt"), ("|", "#124"), ("~", "#126")):
        text = text.replace(character, f"&{entity};")
    return text


def flow_run_link(url: str | None) -> str:
    """A paragraph for a run's description. MLflow shows an address in a tag as mere text."""
    return f"\n\n[Open the flow run in Prefect]({quote(url, safe=':/%')})" if url else ""


def as_table(cells: pd.DataFrame) -> str:
    """A table of cells that are Markdown already."""
    rows = [list(cells), ["---"] * cells.shape[1], *cells.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
