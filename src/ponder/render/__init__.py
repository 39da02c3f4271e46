"""Derivations and results as text, Markdown, LaTeX, HTML and pictures."""
