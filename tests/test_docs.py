import pytest

from scripts.write_reference import DOCS, PAGES


@pytest.mark.parametrize("file", PAGES)
def test_the_reference_is_current(file):
    assert (DOCS / file).read_text() == PAGES[file](), "Run scripts/write_reference.py"
