"""One HTML file with its style, script and data inside."""

import json
from importlib.resources import files


def inline_page(name: str, data: object) -> str:
    """The data is parsed as JSON and never as markup: no `<` is left in it to end its element."""
    html, css, script = (
        (files(__package__) / "pages" / f"{name}.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return html.replace("/* style */", css).replace("/* script */", script).replace("/* data */", text)
