"""What an analysis is given, and what it gives back."""

from reportgen.results.shapes import Column, Shape, fields, only
from reportgen.study.contract import Evidence, NotApplicable, Rule
from reportgen.study.study import Study

__all__ = ["Column", "Evidence", "NotApplicable", "Rule", "Shape", "Study", "fields", "only"]
