"""What sets the two models of a comparison apart."""

from reportgen.render.templating.rows import Rows
from reportgen.results.record import Record


class Differences:
    def __init__(self, old: Record, new: Record, settings: Rows) -> None:
        hashes = [record.model and record.model.sha256 for record in (old, new)]
        self.same_file = bool(hashes[0]) and hashes[0] == hashes[1]
        self.added = [name for name in new.features if name not in old.features]
        self.dropped = [name for name in old.features if name not in new.features]
        self.of_model = [
            line for line in settings if line.setting.startswith("model.") and line.setting != "model.path"
        ]
        """The kind of model, its parameters and how it is read."""
        trained_on = [data.sha256 for record in (old, new) if (data := record.data.get("train"))]
        self.retrained = len(set(trained_on)) > 1
