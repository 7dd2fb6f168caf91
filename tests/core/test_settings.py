from zoneinfo import ZoneInfo

import pytest

from firesift.core.errors import InputError
from firesift.core.settings_file import load_settings


def test_variables_come_before_the_file(tmp_path, monkeypatch):
    file = tmp_path / "firesift.toml"
    file.write_text("threads = 3\nRegion = 'Chile'\n", "utf-8-sig")
    monkeypatch.setenv("FIRESIFT_THREADS", "5")
    settings = load_settings(file)
    assert (settings.threads, settings.region) == (5, ("Chile",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("firms_kye = 'hush'", "no setting called 'firms_kye'"),
        ("threads = 'hush'", "threads: Input should be a valid integer"),
        ("firms_key = hush", "line 1"),
        (r'known_sites = "C:\Users\hush.csv"', "line 1.*single quotes"),
        (r'known_sites = "hush\new.csv"', "known_sites: a backslash.*single quotes"),
        ("threads = 1\nThreads = 2", "threads is set twice"),
        ("stale_hours = inf", "finite"),
        ("_env_prefix = 'hush'", "no setting called"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, text, message):
    (tmp_path / "firesift.toml").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        load_settings(tmp_path / "firesift.toml")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("[firesift]\r\nthreads = 3", "threads", 3),
        ("[tool.firesift]\rFIRESIFT_THREADS =\u00a03", "threads", 3),
        ("ndvi_source = 'Earth_Engine'", "ndvi_source", "earth-engine"),
        ("terrain_source = 'STAC'", "terrain_source", "stac"),
        ("terrain_source = 'My_Tiles'", "terrain_source", "My_Tiles"),
        ("schedule = 'Hourly'", "schedule", "hourly"),
        ("schedule = 3600", "schedule", "3600"),
        ("context = 'Weather; NDVI'", "context", "weather,ndvi"),
        ("context = ['terrain']", "context", "terrain"),
        ("context = []", "context", "none"),
        ("camera_zone = 'europe/athens'", "camera_zone", ZoneInfo("Europe/Athens")),
        ("known_sites = ''", "known_sites", None),
        ("region = 'Côte Nord; Mali'", "region", ("Côte Nord", "Mali")),
        ("region = '19,5;34;29;42'", "region", ("19,5;34;29;42",)),
        ("region = [19.5, 34, 29, 42]", "region", ("19.5;34;29;42",)),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_people_type_them(tmp_path, line, name, value, encoding):
    (file := tmp_path / "firesift.toml").write_bytes(line.encode(encoding))
    assert getattr(load_settings(file), name) == value


def test_a_windows_path_holds_on_any_system(tmp_path):
    (file := tmp_path / "firesift.toml").write_text(r"known_sites = 'data\new.csv'")
    assert load_settings(file).known_sites == tmp_path / "data" / "new.csv"
