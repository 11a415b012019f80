"""What a report's pages say."""

import re

from reportgen.render.document import Document
from reportgen.render.settings import Output
from reportgen.render.templating.text import plain_text


def printed(report, template="validation", **output):
    """The text of the document as it is printed."""
    document = Document(report, Output(template=template, **output))
    html = document.page.html
    assert not document.failures, document.failures
    assert not report.errored
    # Links to a deck's evidence are hidden in print.
    assert set(re.findall('href="#(?!evidence-)([^"]+)"', html)) <= set(re.findall(' id="([^"]+)"', html))
    return " ".join(plain_text(html[html.index("<body") :].replace("</t", " </t")).split())


def page_one(report, **output):
    return printed(report, **output).partition("Contents")[0]


def codes(report):
    return {finding.code for finding in report.raised}
