"""A self-contained HTML page."""

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 16px system-ui, sans-serif; }}
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; }}
{style}</style>
<body>
{body}
</body>
</html>
"""


def whole_page(title: str, style: str, body: str) -> str:
    """`title` and `body` are HTML already."""
    return _PAGE.format(title=title, style=style, body=body)
