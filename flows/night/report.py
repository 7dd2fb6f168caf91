"""What a night reports of itself."""

from dataclasses import dataclass, field
from datetime import datetime

from firesift.flows.tasks import Progress


@dataclass
class NightReport:
    region: str
    as_of: datetime
    model: str = ""
    new_detections: int = 0
    new_events: int = 0
    # In `latest.geojson`.
    classes: dict[str, int] = field(default_factory=dict)
    to_review: int = 0
    layer: str = ""
    map: str = ""
    gaps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Those of the warnings that are about a failed partition.
    failures: list[str] = field(default_factory=list)
    is_replay: bool = False

    def add(self, pulled: Progress) -> None:
        self.new_detections += pulled.new
        self.fail(*pulled.failures)
        self.warn(*pulled.notes)

    def warn(self, *warnings: str) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *warnings]))

    def fail(self, *failures: str) -> None:
        self.failures = list(dict.fromkeys([*self.failures, *failures]))
        self.warn(*failures)
