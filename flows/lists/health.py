"""What `doctor` and `status` say of the published lists."""

from collections.abc import Iterator
from functools import partial

from firesift.connectors.services.lists import PUBLISHERS, Publisher, probe
from firesift.core.errors import InputError
from firesift.core.health import Check, network_advice
from firesift.core.settings import Settings
from firesift.dataset.lists import lists_at_hand
from firesift.flows.offline import skipped_check
from firesift.storage.user_cache import ListCache


def list_checks(settings: Settings) -> Iterator[Check]:
    if settings.lists:
        fix = "Download the file again or remove it, or check the setting lists."
        yield Check("lists", partial(_own_folder, settings), fix)
        return
    yield Check("lists", partial(_cache, settings), "Set cache_folder to one that can be written.")
    for publisher in PUBLISHERS:
        if settings.is_off_limits(publisher.setting):
            yield skipped_check(publisher.what, publisher.setting)
        else:
            fix = f"{network_advice(publisher.setting)} Or set lists to a folder of downloads."
            yield Check(publisher.what, partial(_publisher, settings, publisher), fix)


def _own_folder(settings: Settings) -> str:
    found = lists_at_hand(settings)
    if found.faults:
        raise InputError(" ".join(found.faults.values()))
    return f"{found.lists.summary()} in {settings.lists}"


def _cache(settings: Settings) -> str:
    cache = ListCache(settings)
    if not all(settings.is_off_limits(publisher.setting) for publisher in PUBLISHERS):
        cache.try_writing()
    return f"{lists_at_hand(settings).lists.summary()} in {cache.downloads}"


def _publisher(settings: Settings, publisher: Publisher) -> str:
    probe(settings, publisher)
    return f"{publisher.host_name} answers"
