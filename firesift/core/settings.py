"""Settings: options first, then `FIRESIFT_*` variables, then `firesift.toml` in the workspace."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from firesift.core.alerts import Recipient
from firesift.core.errors import OfflineError
from firesift.core.text import DEFAULT_ENCODING, encoding_name

ENV_PREFIX = "FIRESIFT_"
DEFAULT_WORKSPACE = "firesift-workspace"
_KEYWORDS = ("nightly", "hourly", "stac", "earth-engine", "local")
PATH_LISTS = ("areas", "assets", "rasters")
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
        (),
        description="The regions that `nightly` and `serve` work on. Give several as a list, or "
        "separated by `;`.",
    )
    schedule: str = Field(
        "nightly",
        description="When `serve` or a worker starts the nightly run: `nightly` (04:00 UTC), "
        "`hourly`, a cron line in UTC, or an interval in seconds. If it is not set and there is an "
        "alert address, a [watch](scans.md#the-watch) also runs every ten minutes.",
    )
    stale_hours: float = Field(
        36,
        gt=0,
        description="The age, in hours, at which `status` reports detections, a layer or an "
        "undelivered alert as stale.",
    )
    alert_urls: SecretStr | None = Field(
        None, description="The Apprise addresses that alerts are sent to, separated by spaces."
    )
    recipients: tuple[Recipient, ...] = Field(
        (),
        description="[Recipients](alerts.md#recipients) who get only some alerts, each with its "
        "Apprise `urls`, its `areas` and its least `severity`. As a variable, a JSON list.",
    )
    geojson_urls: SecretStr | None = Field(
        None,
        description="The web addresses to which fires with news are [posted as GeoJSON]"
        "(alerts.md#geojson-for-machines), separated by spaces.",
    )
    alert_area_km2: float = Field(
        10,
        gt=0,
        description="A fire event with at least this area, in km², gets an alert of its own.",
    )
    alert_megawatts: float = Field(
        300,
        gt=0,
        description="A fire event with at least this radiative power in one overpass, in "
        "megawatts, gets an alert of its own.",
    )
    alert_growth_km2: float = Field(
        5,
        gt=0,
        description="A fire event that grew by at least this area in a day, in km², gets an "
        "alert of its own.",
    )
    threat_megawatts: float = Field(
        100,
        gt=0,
        description="The radiative power, in megawatts, from which a fire near a town or an asset "
        "is [critical](alerts.md#severity).",
    )
    alert_area_unit: Literal["km2", "hectares", "acres"] = Field(
        "km2", description="The unit in which alerts give the area of a fire's pixels."
    )
    map_link: str | None = Field(
        None,
        pattern=r"^https?://[^\s#]+$",
        description="Where you serve the map, such as `https://example.org/{region}/map.html`. An "
        "alert's link then opens the fire on it.",
    )
    heartbeat: SecretStr | None = Field(
        None,
        description="A URL that is called after each successful nightly run, so that a monitor "
        "notices a missed one.",
    )
    season: bool = Field(
        True,
        description="Whether the nightly run keeps the [GeoPackage of the season](gis.md). With "
        "`postgis` it always does.",
    )
    postgis: SecretStr | None = Field(
        None,
        description="The address of a [PostGIS database](gis.md#postgis) that each run brings up "
        "to date, such as `postgresql://USER:PASSWORD@HOST/DATABASE`.",
    )
    known_sites: Path | None = Field(
        None,
        description="The path of a vector or CSV file of heat sources that you know, such as "
        "plants and flares.",
    )
    corrections: Path | None = Field(
        None,
        description="The path of a CSV file of corrected detections, each with its `id` and its "
        "right `class`.",
    )
    areas: Annotated[tuple[Path, ...], NoDecode] = Field(
        (),
        description="The paths of vector files of your own areas, such as prefectures. Give "
        "several as a list, or separated by `;`.",
    )
    assets: Annotated[tuple[Path, ...], NoDecode] = Field(
        (),
        description="The paths of vector or CSV files of what fires may threaten, such as "
        "villages and power lines. Give several as a list, or separated by `;`.",
    )
    asset_km: float = Field(
        5,
        gt=0,
        le=100,
        description="An asset within this distance of a fire's perimeter, in km, is near it.",
    )
    name_columns: Annotated[tuple[str, ...], NoDecode] = Field(
        (),
        description="The columns that hold the names in files of `areas` and `assets`, where "
        "firesift can't tell. Give several as a list, or separated by `;`.",
    )
    encoding: Annotated[str, AfterValidator(encoding_name)] = Field(
        DEFAULT_ENCODING,
        description="The [encoding](files.md#encodings) of your text files that have no byte-order "
        "mark, and of shapefiles that have no `.cpg`, such as `windows-1252`.",
    )
    camera_zone: ZoneInfo | None = Field(
        None,
        description="The time zone of cameras' clocks, such as `UTC`. By default, the zone of "
        "the place where the photo was taken.",
    )
    threads: int | None = Field(
        None,
        ge=1,
        description="The number of threads for training and for scoring detections. By default, "
        "one for training and two for scoring.",
    )
    photo_threads: int = Field(
        4, ge=1, description="The number of threads for scoring photos, up to the number of cores."
    )
    history_days: int = Field(
        1095,
        ge=0,
        le=1095,
        description="The number of past days whose detections the nightly run fetches if they "
        "are missing.",
    )
    settle_hours: int = Field(
        72,
        ge=3,
        description="A day's detections are fetched again until this many hours after the day "
        "ended, since some arrive late.",
    )
    latest_hours: int = Field(
        30,
        ge=1,
        le=168,
        description="The number of hours of detections in `latest.geojson`. The default is a "
        "day, plus the time that FIRMS can take to deliver.",
    )
    firms_key: SecretStr | None = Field(
        None, description="A FIRMS map key. Without one, the keyless feeds and archives are used."
    )
    firms_url: Address = Field(
        "https://firms.modaps.eosdis.nasa.gov",
        description="The base URL of NASA FIRMS, which serves the detections.",
    )
    geostationary: Annotated[
        Literal["auto", "off", "eumetview", "noaa", "firms"],
        BeforeValidator(lambda w: str(w).strip().lower()),
    ] = Field(
        "auto",
        description="The source of [geostationary scans](scans.md): `auto` to choose by the "
        "region, `eumetview`, `noaa`, `firms`, or `off`.",
    )
    eumetview_url: Address = Field(
        "https://view.eumetsat.int/geoserver/wfs",
        description="The URL of EUMETView's Web Feature Service, which serves Meteosat's scans.",
    )
    noaa_url: Address = Field(
        "https://noaa-goes{number}.s3.amazonaws.com",
        description="The base URL of NOAA's buckets of GOES scans. `{number}` stands for 18 or 19.",
    )
    firms_feed: str = Field(
        "Global",
        pattern=r"^\w+$",
        description="The name of the FIRMS feed that is read without a key, such as `Europe`. It "
        "must cover the whole region.",
    )
    natural_earth_url: Address = Field(
        "https://naturalearth.s3.amazonaws.com/10m_cultural/ne_10m_admin_0_countries.zip",
        description="The URL of Natural Earth's zipped country outlines, used for regions that "
        "are given by name.",
    )
    atlas: Path | None = Field(
        None,
        description="The path of an [atlas](models.md#the-atlas) that `firesift atlas` wrote, used "
        "in place of the built-in one.",
    )
    lists: Path | None = Field(
        None,
        description="The path of a folder of [published lists](sources.md#published-lists) of "
        "flares and volcanoes, as downloaded, used in place of fetching them. An empty folder "
        "means none.",
    )
    flares_url: Address = Field(
        "https://eogdata.mines.edu/global_flare_data",
        description="The base URL of the Earth Observation Group's yearly surveys of gas flares.",
    )
    volcanoes_url: Address = Field(
        "https://webservices.volcano.si.edu/geoserver/GVP-VOTW/ows",
        description="The URL of the Global Volcanism Program's Web Feature Service, which lists "
        "the volcanoes.",
    )
    cache_folder: Path | None = Field(
        None,
        description="The path of the folder in which the published lists, the photo model's "
        "backbone and the summaries of a workspace in S3 are kept. By default the user's cache, "
        "such as `~/.cache/firesift`.",
    )
    offline: bool = Field(
        False,
        description="Whether to stop contacting every default address. Addresses that you "
        "have set still work, and so do lists that were fetched earlier.",
    )
    map_tiles: str | None = Field(
        None,
        pattern=r"^https?://.*\{z\}",
        description="The address of an online [base map](map.md#an-online-base-map)'s tiles, "
        "with `{z}`, `{x}` and `{y}`. It is written into the page, unless `offline` is on.",
    )
    map_tiles_credit: str = Field(
        "", description="The credit that the map shows with the tiles of `map_tiles`."
    )
    context: str = Field(
        "all",
        description="The [context sources](dataset.md) that the nightly run adds to new "
        "detections: `all`, `none`, or names separated by commas, such as `weather,terrain`.",
    )
    rasters: Annotated[tuple[Path, ...], NoDecode] = Field(
        (),
        description="The paths of [your own rasters](models.md#your-own-rasters), each of which "
        "becomes a model input. Give several as a list, or separated by `;`.",
    )
    context_minutes: float = Field(
        15,
        gt=0,
        description="The time, in minutes, that a nightly run may spend on each context source, "
        "such as weather. The next run does the rest.",
    )
    context_detections_per_day: int = Field(
        3000,
        ge=0,
        description="The number of a region's detections of one day that nightly runs fetch "
        "terrain, NDVI and land cover for, the strongest fires first. `backfill` does the rest.",
    )
    scar_area_km2: float = Field(
        1,
        gt=0,
        description="The area of pixels from which a fire's [scar](burnt.md#the-scar) is mapped.",
    )
    keep_layers_days: int | None = Field(
        None,
        ge=10,
        le=36500,
        description="The number of days after which dated layers and replays are deleted, at "
        "least 10. By default they are kept.",
    )
    keep_tiles_days: int | None = Field(
        None,
        ge=10,
        le=36500,
        description="The number of days after which an NDVI tile is deleted, at least 10, counted "
        "from its download and from its newest detection. By default tiles are kept.",
    )
    keep_runs_days: int = Field(
        30,
        ge=1,
        le=36500,
        description="The number of days for which the Prefect server that `serve` starts keeps a "
        "run. Runs on your own Prefect server are never deleted.",
    )
    weather_url: Address = Field(
        "https://archive-api.open-meteo.com/v1/archive",
        description="The URL of Open-Meteo's archive API, for past weather.",
    )
    forecast_url: Address = Field(
        "https://api.open-meteo.com/v1/forecast",
        description="The URL of Open-Meteo's forecast API, for the weather of the fire danger "
        "grid.",
    )
    danger: bool = Field(False, description="Whether the nightly run also rates fire danger.")
    danger_degrees: float = Field(
        0.25, ge=0.01, le=5, description="The spacing of the fire danger grid, in degrees."
    )
    danger_limits: tuple[float, float, float, float, float] = Field(
        (5.2, 11.2, 21.3, 38, 50),
        description="The five values of the Fire Weather Index (FWI) at which the danger classes "
        "from `low` to `extreme` start.",
    )
    weather_key: SecretStr | None = Field(
        None, description="A commercial Open-Meteo key. It moves requests to the `customer-` host."
    )
    weather_free_limits: bool | None = Field(
        None,
        description="Whether to stay within Open-Meteo's free quota. By default, only when "
        "open-meteo.com is used without a key.",
    )
    terrain_source: str = Field(
        "stac",
        description="Where elevation comes from: `stac`, `earth-engine`, or the path of a folder "
        "of `.hgt`, `.zip` or GeoTIFF tiles.",
    )
    nasadem_url: Address = Field(
        "https://nasademeuwest.blob.core.windows.net/nasadem-cog/v001",
        description="The base URL of the elevation tiles in Planetary Computer's `nasadem` "
        "collection.",
    )
    glo30_url: Address = Field(
        "https://copernicus-dem-30m.s3.amazonaws.com",
        description="The base URL of the Copernicus GLO-30 elevation tiles, used where NASADEM "
        "has none.",
    )
    worldcover_url: Address = Field(
        "https://esa-worldcover.s3.eu-central-1.amazonaws.com/v200/2021/map",
        description="The base URL of the land cover tiles of ESA WorldCover 2021.",
    )
    planetary_token_url: Address = Field(
        "https://planetarycomputer.microsoft.com/api/sas/v1/token",
        description="The URL at which Planetary Computer issues the anonymous tokens that its "
        "files need.",
    )
    ndvi_source: Literal["stac", "earth-engine"] = Field(
        "stac", description="Where Sentinel-2 images for NDVI come from: `stac` or `earth-engine`."
    )
    stac_url: Address = Field(
        "https://earth-search.aws.element84.com/v1",
        description="The URL of a STAC catalogue of Sentinel-2 images: Earth Search or Planetary "
        "Computer.",
    )
    stac_collection: str = Field(
        "sentinel-2-l2a",
        description="The name of the Sentinel-2 Level-2A collection in the STAC catalogue.",
    )
    earth_engine_project: str | None = Field(
        None, description="The id of a Google Cloud project that is registered for Earth Engine."
    )
    earth_engine_key_file: Path | None = Field(
        None,
        description="The path of a service account's key file for Earth Engine. Without one, the "
        "sign-in from `earthengine authenticate` is used.",
    )
    earth_engine_url: Address = Field(
        "https://earthengine-highvolume.googleapis.com",
        description="The base URL of the Earth Engine API.",
    )
    download_threads: int = Field(
        16,
        ge=1,
        le=40,
        description="The number of terrain or NDVI downloads that run at the same time.",
    )
    dask: str | None = Field(
        None,
        description="The address of a Dask scheduler for terrain, NDVI and scars, or `local` "
        "for a cluster on this machine.",
    )
    timeout_seconds: float = Field(
        120,
        gt=0,
        description="The time, in seconds, that a service may stay silent before a request fails.",
    )
    attempts: int = Field(
        4,
        ge=1,
        description="The number of attempts at a request that fails with a transient error, the "
        "first included.",
    )
    retry_seconds: float = Field(
        2,
        ge=0,
        description="The pause, in seconds, before a failed request is first retried. It doubles "
        "with each further attempt.",
    )
    simulated: bool = Field(
        False,
        description="Whether the data is simulated. Simulated and real data never share a "
        "workspace. The demo sets this.",
    )

    @field_validator("firms_key", "weather_key", mode="before")
    @classmethod
    def _trim_key(cls, key: object) -> object:
        return (key.strip() or None) if isinstance(key, str) else key

    @field_validator("region", mode="before")
    @classmethod
    def _split_regions(cls, text: object) -> object:
        regions = text
        if isinstance(text, str):
            regions = [part for part in text.split(";") if part.strip()]
        # Four lone numbers are one box, whether they were a list or separated by semicolons.
        if isinstance(regions, list) and len(regions) == 4:
            edge = r"(?i)[\[(]?[nsew+−-]?\d*[.,]?\d+ ?°? ?[nsew]?[\])]?"
            if all(re.fullmatch(edge, str(part).strip()) for part in regions):
                return [";".join(map(str, regions))]
        return regions

    @field_validator("schedule", "terrain_source", "ndvi_source", "dask", mode="before")
    @classmethod
    def _spell_keyword(cls, given: object) -> object:
        word = re.sub("[ _]", "-", str(given).strip().lower())
        return word if word in _KEYWORDS or type(given) is int else given

    @field_validator("context", mode="before")
    @classmethod
    def _spell_context(cls, given: object) -> str:
        """The names are checked where the list of sources is known."""
        if isinstance(given, list):
            given = " ".join(map(str, given)) or "none"
        return ",".join(re.findall(r"[^\s,;]+", str(given).lower()))

    @field_validator("camera_zone", mode="before")
    @classmethod
    def _spell_zone(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        zones = {zone.lower(): zone for zone in available_timezones()}
        if not (zone := zones.get(given.strip().lower())):
            raise ValueError("give a time zone such as UTC or Europe/Athens")
        return zone

    @field_validator("areas", "assets", "rasters", "name_columns", mode="before")
    @classmethod
    def _split_list(cls, given: object) -> object:
        if isinstance(given, Path):
            return [given]
        return split_at_semicolons(given) if isinstance(given, str) else given

    @field_validator("lists", "cache_folder")
    @classmethod
    def _expand_home(cls, folder: Path | None) -> Path | None:
        # Unlike pathlib's, this one doesn't raise on an unknown user.
        return Path(os.path.expanduser(folder)) if folder else None  # noqa: PTH111

    @field_validator("alert_urls", "geojson_urls", mode="before")
    @classmethod
    def _join_addresses(cls, listed: object) -> object:
        return " ".join(map(str, listed)) if isinstance(listed, list) else listed

    @field_validator("recipients", mode="before")
    @classmethod
    def _list_recipients(cls, given: object) -> object:
        return [given] if isinstance(given, dict) else given

    @field_validator("danger_limits")
    @classmethod
    def _rising(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        if list(limits) != sorted(set(limits)):
            raise ValueError("each limit must be above the last")
        return limits

    @property
    def training_threads(self) -> int:
        return self.threads or 1  # more can be ten times slower on a busy machine

    @property
    def scoring_threads(self) -> int:
        return self.threads or 2

    def impatient(self, silence_seconds: float) -> "Settings":
        """The same settings, with which a request is tried once and given little time."""
        timeout = min(self.timeout_seconds, silence_seconds)
        return self.model_copy(update={"attempts": 1, "timeout_seconds": timeout})

    def is_off_limits(self, name: str) -> bool:
        """Whether `offline` forbids this setting's address, because the user didn't set it."""
        is_built_in = name.endswith("_url") and name not in self.model_fields_set
        return self.offline and is_built_in and bool(getattr(self, name, None))

    def refuse_if_offline(self, url: str) -> None:
        """Raise if `offline` forbids this address. Every client calls it before it connects."""
        if not self.offline:
            return
        addresses = {name: value for name, value in self if name.endswith("_url") and value}
        if any(
            url.startswith(addresses[name]) for name in addresses.keys() & self.model_fields_set
        ):
            return
        for name, address in addresses.items():
            if self.is_off_limits(name) and _host(url) == _host(address):
                raise OfflineError(
                    f"The setting offline keeps firesift from {_host(address)}. "
                    f"Set {name} to an address of your own, or turn offline off."
                )

    def for_workers(self) -> "Settings":
        """A copy to send to Dask workers: without secrets, and with absolute paths."""
        changes: dict[str, object] = {
            name: None for name, value in self if isinstance(value, SecretStr)
        }
        changes["recipients"] = ()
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


def split_at_semicolons(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]


def _host(url: str) -> str:
    """An address's host. Open-Meteo's hosts for paying customers count as its public ones."""
    try:
        host = (urlsplit(url).hostname or "").removeprefix("customer-")
        return re.sub(r"(?<=^noaa-goes)(\d+|{number})", "", host)
    except ValueError:
        return ""


def workspace_location(option: str | None) -> str:
    return option or os.environ.get(f"{ENV_PREFIX}WORKSPACE") or DEFAULT_WORKSPACE
