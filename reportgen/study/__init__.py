"""What an analysis is given, and what it gives back."""

from reportgen.study.contract import Evidence, NotApplicable, Rule
from reportgen.study.study import Study

__all__ = ["Evidence", "NotApplicable", "Rule", "Study"]
