"""How severe a message is, and who asks for which."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, SecretStr, field_validator

Severity = Literal["info", "warning", "critical"]


def severity_rank(severity: Severity) -> int:
    return get_args(Severity).index(severity)


class Recipient(BaseModel):
    """One entry of the setting `recipients`. With no `areas`, it is told of fires anywhere."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, hide_input_in_errors=True
    )

    urls: SecretStr
    areas: tuple[str, ...] = ()
    severity: Severity = "info"

    @field_validator("urls", mode="before")
    @classmethod
    def _join_addresses(cls, given: object) -> object:
        joined = " ".join(map(str, given)) if isinstance(given, list) else given
        if isinstance(joined, str) and not joined.strip():
            raise ValueError("give at least one address")
        return joined

    @field_validator("areas", mode="before")
    @classmethod
    def _list_areas(cls, given: object) -> object:
        names = given if isinstance(given, list | tuple) else [given]
        return [str(name) for name in names]

    @field_validator("severity", mode="before")
    @classmethod
    def _spell_severity(cls, given: object) -> str:
        return str(given).strip().lower()
