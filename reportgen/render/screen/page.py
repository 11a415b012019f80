"""From the HTML that every format shares to the HTML that a browser is given."""

import re
from collections.abc import Callable, Mapping

from jinja2 import Environment

from reportgen.render.screen.inline import palette_rules
from reportgen.render.screen.theme import themed
from reportgen.render.templating.sections import Section

_EXPLORE = "/* styles/explore.css */"
"""Where screen.css and slides.css take the controls' styles. A page with neither sheet gets no controls."""
_SCRIPTS = "charts", "tables", "choices"
_BLOCK = '"use strict";{\n%s\n}'

# Users' text holds no bare angle bracket or quotation mark, so only templates can write these.
_SECTION = re.compile(r'<section[^>]*>\s*<h\d id="(?:title-)?([\w.-]+)"(?:(?!<section).)*?(?=</section>)', re.DOTALL)
_SHEET = re.compile(r"(?<=<style>).*?(?=</style>)", re.DOTALL)
_POLICY = re.compile(r'(?<=http-equiv="Content-Security-Policy" content=")[^"]*')


def is_explorable(html: str) -> bool:
    return _EXPLORE in html


def with_explorers(html: str, sections: Mapping[str, Section], explorer: Callable[[Section], str]) -> str:
    """The page with what `explorer` gives for each section at that section's end."""

    def extended(found: re.Match[str]) -> str:
        section = sections.get(found[1])
        return found[0] + (explorer(section) if section and section.done else "")

    return _SECTION.sub(extended, html)


def with_controls(html: str, env: Environment) -> str:
    """The page with its scripts, their styles, and a content policy that allows those scripts alone."""
    # A block keeps each one's names to itself. Modules would too, but a browser loads none from a local folder.
    scripts = [_BLOCK % env.get_template(f"explore/{name}.js").render() for name in _SCRIPTS]
    allowed = "script-src" + "".join(f" '{env.filters['script_hash'](script)}'" for script in scripts)

    def policy(found: re.Match[str]) -> str:
        if "script-src" in found[0]:
            return found[0].replace("script-src", allowed)
        return f"{found[0]}; {allowed}"

    html = _POLICY.sub(policy, html.replace(_EXPLORE, env.get_template("styles/explore.css").render(), 1))
    tags = "".join(f"<script>{script}</script>\n" for script in scripts)
    return html.replace("</body>", f"{env.get_template('explore/controls.html.j2').render()}\n{tags}</body>", 1)


def with_theme(html: str, env: Environment) -> str:
    """The page with a dark theme and forced colours. Style sheets that name a colour scheme have chosen their own."""
    is_chosen = any("color-scheme" in sheet for sheet in _SHEET.findall(html))
    last = env.get_template("styles/theme.css").render(dark=not is_chosen)
    if not is_chosen:
        html = _SHEET.sub(lambda sheet: themed(sheet[0]), html)
    palette = palette_rules() if is_chosen else themed(palette_rules())
    return html.replace("</head>", f"<style>\n{palette}\n{last}\n</style>\n</head>", 1)
