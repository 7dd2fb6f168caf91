"""What a night does about the published lists, before and after its alerts."""

from dataclasses import replace
from datetime import timedelta

from firesift.core.settings import Settings
from firesift.flows.lists.cache import lists_at_hand
from firesift.flows.lists.fetch import BEFORE_AN_ALERT, ListFetch, lacking
from firesift.storage.publication import Publication


def wait_for_first_lists(settings: Settings, publication: Publication) -> None:
    """Where a list is missing altogether, give it a few seconds. The follow-up reports failures."""
    if settings.lists or not lacking(settings):
        return
    patience = BEFORE_AN_ALERT
    if publication.previous is not None:  # a later night waits only if they were never asked for
        patience = replace(patience, hold_off=timedelta.max)
    ListFetch(settings, patience).run()


def note_lists_in_use(settings: Settings, publication: Publication) -> bool:
    """Record which lists a region is about to be scored with, and say whether they are new."""
    if settings.lists or publication.is_replay:
        return False
    in_use = {"digest": lists_at_hand(settings).lists.fingerprint}
    if publication.state.read("lists") == in_use:
        return False
    publication.state.write("lists", in_use)
    return True
