"""The stages of a night from the stored detections to the alerts."""

from firesift.alerts import delivery
from firesift.alerts.fires import announce
from firesift.core.errors import WorkspaceError
from firesift.fires.facts.listed import facts_stamp
from firesift.fires.sites import site_ids
from firesift.flows.night.night import Night
from firesift.flows.scoring.stage import Scoring
from firesift.storage.corrections import DecisionLog
from firesift.storage.damage import Notices
from firesift.storage.stamps import stamp_of


def log_corrections(night: Night) -> None:
    """A fire's row in the user's file becomes a decision on the detections that it has now."""
    if unlogged := night.scored.user_files.unlogged:
        try:
            for decision in unlogged:
                DecisionLog(night.workspace).add(decision)
        except WorkspaceError as error:  # it must not cost a night its alerts
            notice = f"A fire in the corrections file could not be logged: {error}"
            Notices(night.workspace).add(notice)
        night.scored.read_user_files()


def score(night: Night) -> None:
    selection = night.open_days()
    scoring = Scoring(night.scored, selection)
    night.report.model = scoring.model.card.id
    # Only a run with a time of its own can find later rows stored, and leave them out.
    sources = scoring.stamp(), night.now if night.is_as_of else None
    if not night.stamps.is_current("score", stamp_of(sources, night.scored.stamps(selection.days))):
        scoring.renew()
        night.stamps.record({"score": stamp_of(sources, night.scored.stamps(selection.days))})


def track(night: Night) -> None:
    night.record.follow(night.scored)


def fires_stamp(night: Night) -> str:
    """Of all that the news of fires and their layers are made from, apart from the time of day."""
    workspace, now = night.workspace, night.now
    return stamp_of(
        night.scored.stamps(night.open_days().days),
        night.record.stamp(),
        facts_stamp(workspace, now),
        workspace.settings,
        night.region.area.wkb,
        now.date(),
    )


def decide_what_to_say(night: Night) -> None:
    stamp = fires_stamp(night)
    if night.is_current("decide", stamp):
        return
    rows = night.scored.read(night.open_days())
    rows = rows.assign(site_id=site_ids(night.workspace, rows))
    night.report.new_events += announce(
        night.workspace, night.region, night.record, rows, night.now, night.publication.previous
    )
    night.has_new_messages = True
    night.stamps.record({"decide": stamp}, night.now)


def deliver(night: Night) -> None:
    if night.has_new_messages:
        night.report.warn(*delivery.deliver(night.workspace, skip_silent=True))
        night.has_new_messages = False
