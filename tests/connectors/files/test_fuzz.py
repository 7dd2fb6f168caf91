from itertools import islice

import pytest

from scripts.fuzz_readers import READERS, trials


@pytest.mark.parametrize("name", READERS)
def test_clean_samples_are_read_and_damaged_ones_never_crash(tmp_path, name):
    read, samples = READERS[name]
    for suffix, text in samples:
        (path := tmp_path / f"clean{suffix}").write_text(text, "utf-8")
        read(path)
    assert [trial for trial in islice(trials(name, 0, tmp_path), 60) if trial[1]] == []
