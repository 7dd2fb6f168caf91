"""One entry of the dictionary of columns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    # For tables and plots, without the unit.
    name: str
    meaning: str
    unit: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def description(self) -> str:
        return f"{self.label}: {self.meaning}" if self.meaning else self.label
