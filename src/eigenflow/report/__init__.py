"""A study as pictures and one self-contained HTML page."""
