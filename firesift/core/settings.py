"""Settings: options first, then `FIRESIFT_*` variables, then `firesift.toml` in the workspace."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from firesift.core.errors import InputError

ENV_PREFIX = "FIRESIFT_"
DEFAULT_WORKSPACE = "firesift-workspace"
MAX_FILE_BYTES = 2**20
_KEYWORDS = ("nightly", "hourly", "stac", "earth-engine", "local")
_BACKSLASHES = "Put a Windows path in single quotes, such as 'C:\\data\\sites.csv'."
Address = Annotated[str, Field(pattern=r"^https?://"), AfterValidator(lambda u: u.rstrip("/"))]


class Settings(BaseSettings):
    """`docs/settings.md` is generated from these descriptions."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )

    region: Annotated[tuple[str, ...], NoDecode] = Field(
        (), description="For `nightly` and `serve`. Several are a list, or parted by `;`."
    )
    schedule: str = Field(
        "nightly", description="`nightly` (04:00 UTC), `hourly`, a cron line in UTC, or seconds."
    )
    stale_hours: float = Field(36, gt=0, description="When `status` calls data or a layer stale.")
    alert_urls: SecretStr | None = Field(None, description="Apprise addresses, parted by spaces.")
    alert_area_km2: float = Field(10, gt=0, description="An event this large gets its own message.")
    alert_megawatts: float = Field(300, gt=0, description="So does one this strong in an overpass.")
    alert_growth_km2: float = Field(
        5, gt=0, description="So does one that grew this much in a day."
    )
    heartbeat: SecretStr | None = Field(None, description="A URL to call after each good night.")
    known_sites: Path | None = Field(
        None, description="A vector or CSV file of your own heat sites."
    )
    corrections: Path | None = Field(
        None, description="A CSV file with `id` and the right `class`."
    )
    camera_zone: ZoneInfo | None = Field(
        None, description="Of cameras' clocks, such as `UTC`. Default: that of the photo's place."
    )
    threads: int = Field(1, ge=1, description="Threads for training and scoring.")
    photo_threads: int = Field(
        4, ge=1, description="Threads for scoring photos, as far as there are cores."
    )
    history_days: int = Field(
        1095,
        ge=0,
        le=1095,
        description="Days of past detections that the nightly run keeps filled.",
    )
    settle_hours: int = Field(
        48, ge=3, description="A day is pulled again until this long after it ended."
    )
    latest_hours: int = Field(
        30,
        ge=1,
        le=168,
        description="Hours in `latest.geojson`: a day, plus the time that FIRMS can take.",
    )
    firms_key: SecretStr | None = Field(
        None, description="A FIRMS map key. Without one, the keyless feeds and archives are used."
    )
    firms_url: Address = Field(
        "https://firms.modaps.eosdis.nasa.gov", description="The address of FIRMS."
    )
    firms_feed: str = Field(
        "Global",
        pattern=r"^\w+$",
        description="The keyless feed, such as `Europe`. It must hold the whole region.",
    )
    natural_earth_url: Address = Field(
        "https://naturalearth.s3.amazonaws.com/10m_cultural/ne_10m_admin_0_countries.zip",
        description="The address of the country outlines.",
    )
    context: str = Field(
        "weather,terrain,ndvi",
        description="What the nightly run adds to new detections, or `none`.",
    )
    context_minutes: float = Field(
        15,
        gt=0,
        description="After this long on one of those, a night leaves the rest to the next.",
    )
    weather_url: Address = Field(
        "https://archive-api.open-meteo.com/v1/archive", description="Open-Meteo's archive."
    )
    forecast_url: Address = Field(
        "https://api.open-meteo.com/v1/forecast", description="Open-Meteo's forecast."
    )
    danger: bool = Field(False, description="Whether the nightly run also rates fire danger.")
    danger_degrees: float = Field(0.25, ge=0.01, le=5, description="The danger grid's spacing.")
    danger_limits: tuple[float, float, float, float, float] = Field(
        (5.2, 11.2, 21.3, 38, 50),
        description="The FWI at which each class above `very_low` starts.",
    )
    weather_key: SecretStr | None = Field(
        None, description="A commercial Open-Meteo key. It moves requests to the `customer-` host."
    )
    weather_free_limits: bool | None = Field(
        None, description="Keep to the free quota. By default, only at open-meteo.com with no key."
    )
    terrain_source: str = Field(
        "stac",
        description="`stac`, `earth-engine`, or a folder of `.hgt`, `.zip` or GeoTIFF tiles.",
    )
    nasadem_url: Address = Field(
        "https://nasademeuwest.blob.core.windows.net/nasadem-cog/v001",
        description="The tiles of Planetary Computer's `nasadem` collection.",
    )
    glo30_url: Address = Field(
        "https://copernicus-dem-30m.s3.amazonaws.com", description="The Copernicus GLO-30 tiles."
    )
    planetary_token_url: Address = Field(
        "https://planetarycomputer.microsoft.com/api/sas/v1/token",
        description="Where Planetary Computer hands out anonymous tokens.",
    )
    ndvi_source: Literal["stac", "earth-engine"] = Field(
        "stac", description="`stac` or `earth-engine`."
    )
    stac_url: Address = Field(
        "https://earth-search.aws.element84.com/v1",
        description="A catalogue of Sentinel-2: Earth Search or Planetary Computer.",
    )
    stac_collection: str = Field("sentinel-2-l2a", description="Its Level-2A collection.")
    earth_engine_project: str | None = Field(
        None, description="A Cloud project that is registered for Earth Engine."
    )
    earth_engine_key_file: Path | None = Field(
        None, description="A service account's key. Without it, `earthengine authenticate` is used."
    )
    earth_engine_url: Address = Field(
        "https://earthengine-highvolume.googleapis.com", description="The address of Earth Engine."
    )
    download_threads: int = Field(16, ge=1, le=40, description="Raster requests at one time.")
    dask: str | None = Field(
        None, description="A Dask scheduler's address, or `local`, for terrain and NDVI."
    )
    timeout_seconds: float = Field(120, gt=0, description="How long a service may stay silent.")
    attempts: int = Field(4, ge=1, description="Tries at a request that may work next time.")
    retry_seconds: float = Field(
        2, ge=0, description="The first pause between tries. It doubles each time."
    )
    simulated: bool = Field(
        False, description="Marks the data as simulated, to keep it apart. The demo sets it."
    )

    @field_validator("firms_key", "weather_key", mode="before")
    @classmethod
    def _trim_key(cls, key: object) -> object:
        return (key.strip() or None) if isinstance(key, str) else key

    @field_validator("region", mode="before")
    @classmethod
    def _split_regions(cls, text: object) -> object:
        parts = (
            [part for part in text.split(";") if part.strip()] if isinstance(text, str) else text
        )
        # Four lone numbers are one box, whether they were a list or parted by semicolons.
        if isinstance(parts, list) and len(parts) == 4:
            edge = r"(?i)[\[(]?[nsew+−-]?\d*[.,]?\d+ ?°? ?[nsew]?[\])]?"
            if all(re.fullmatch(edge, str(part).strip()) for part in parts):
                return [";".join(map(str, parts))]
        return parts

    @field_validator("schedule", "terrain_source", "ndvi_source", "dask", mode="before")
    @classmethod
    def _spell_keyword(cls, given: object) -> object:
        word = re.sub("[ _]", "-", str(given).strip().lower())
        return word if word in _KEYWORDS or type(given) is int else given

    @field_validator("context", mode="before")
    @classmethod
    def _spell_context(cls, given: object) -> str:
        listed = " ".join(map(str, given or ["none"])) if isinstance(given, list) else str(given)
        words = re.findall(r"[^\s,;]+", listed.lower())
        if words != ["none"] and not (words and {*words} <= {"weather", "terrain", "ndvi"}):
            raise ValueError("give any of weather, terrain and ndvi, or none")
        return ",".join(words)

    @field_validator("camera_zone", mode="before")
    @classmethod
    def _spell_zone(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        zones = {zone.lower(): zone for zone in available_timezones()}
        if not (zone := zones.get(given.strip().lower())):
            raise ValueError("give a time zone such as UTC or Europe/Athens")
        return zone

    @field_validator("alert_urls", mode="before")
    @classmethod
    def _join_addresses(cls, listed: object) -> object:
        return " ".join(map(str, listed)) if isinstance(listed, list) else listed

    @field_validator("danger_limits")
    @classmethod
    def _rising(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        if list(limits) != sorted(set(limits)):
            raise ValueError("each limit must be above the last")
        return limits

    def for_workers(self) -> "Settings":
        """Without keys, and with paths that hold in any working folder."""
        changes: dict[str, object] = {
            name: None for name, value in self if isinstance(value, SecretStr)
        }
        changes |= {name: value.resolve() for name, value in self if isinstance(value, Path)}
        if self.terrain_source not in ("stac", "earth-engine"):
            changes["terrain_source"] = str(Path(self.terrain_source).expanduser().resolve())
        return self.model_copy(update=changes)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings  # the file's values are passed in


def workspace_location(option: str | None) -> str:
    return option or os.environ.get(f"{ENV_PREFIX}WORKSPACE") or DEFAULT_WORKSPACE


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file} is over {MAX_FILE_BYTES // 2**20} MiB, which is the limit.")
        content = file.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InputError(f"{file} can't be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not in UTF-8. Save it with that encoding.") from None
    try:
        return tomllib.loads("\n".join(text.splitlines()).replace("\u00a0", " "))
    except (ValueError, RecursionError) as error:
        advice = _BACKSLASHES if "\\" in text else 'Write lines such as region = "Greece".'
        raise InputError(f"{file} is not TOML: {error}. {advice}") from None


def _entries(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and key.lower() in ("firesift", "tool", "settings"):
            yield from _entries(value)
        else:
            yield key.lower().replace("-", "_").removeprefix(ENV_PREFIX.lower()), value


def _file_values(file: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in _entries(_read_toml(file)):
        if name not in Settings.model_fields:
            raise InputError(f"{file}: there is no setting called {name!r}")
        if name in values:
            raise InputError(f"{file}: {name} is set twice")
        is_path = name in ("known_sites", "corrections", "earth_engine_key_file")
        # In double quotes, the \n of "data\new.csv" is a line break.
        texts = value if isinstance(value, list) else [value]
        if (is_path or name in ("region", "terrain_source")) and any(
            re.search(r"[\x00-\x1f]", str(text)) for text in texts
        ):
            raise InputError(f"{file}, {name}: a backslash was taken for an escape. {_BACKSLASHES}")
        if value == "" and Settings.model_fields[name].default is None:
            value = None
        elif is_path and isinstance(value, str):
            # Unlike pathlib's, this one doesn't raise on an unknown user.
            path = os.path.expanduser(value.strip().replace("\\", "/"))  # noqa: PTH111
            value = Path(file.parent if isinstance(file, Path) else "") / path
        values[name] = value
    return values


def load_settings(file: Path) -> Settings:
    try:
        return Settings(**(_file_values(file) if file.exists() else {}))
    except SettingsError as error:
        raise InputError(f"{error}. Write a list as [1, 2].") from None
    except ValidationError as error:
        first = error.errors()[0]
    name = str(first["loc"][0])
    variable = ENV_PREFIX + name.upper()
    origin = variable if os.environ.get(variable) else f"{file}, {name}"
    raise InputError(f"{origin}: {first['msg'].removeprefix('Value error, ')}")
