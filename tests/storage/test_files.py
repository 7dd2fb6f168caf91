import os
import time

from firesift.storage.files import remove_stale_drafts


def test_only_our_old_drafts_are_removed(tmp_path):
    old, running, theirs = (tmp_path / n for n in (f".{'a' * 32}.tmp", f".{'b' * 32}.tmp", "x.tmp"))
    for path in (old, running, theirs):
        path.touch()
    for path in (old, theirs):
        os.utime(path, (0, time.time() - 2 * 86400))
    assert remove_stale_drafts(tmp_path) == 1
    assert set(tmp_path.iterdir()) == {running, theirs}
