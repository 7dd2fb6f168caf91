import pytest

from firesift.core.errors import InputError
from firesift.core.settings import load_settings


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
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, text, message):
    (tmp_path / "firesift.toml").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        load_settings(tmp_path / "firesift.toml")
    assert "hush" not in str(caught.value)
