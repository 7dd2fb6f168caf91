"""The sentences that open a report: whether the model is good, and against what."""

from collections.abc import Sequence

import numpy as np

from firesift.models.report.parts import Predictions

_FEW_ROWS = 30
_NAMES_LISTED = 5


def percent(share: float) -> str:
    """To a tenth, but never 100% or 0% for a share that is only close to them."""
    if 0 < share < 1:
        share = min(max(share, 0.001), 0.999)
    return f"{share:.1%}"


def listed(names: Sequence[str]) -> str:
    """The first few names as prose, such as "Greece, Italy and Albania"."""
    shown = list(names[:_NAMES_LISTED])
    if len(names) > _NAMES_LISTED:
        shown.append(f"{len(names) - _NAMES_LISTED} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def against_baseline(
    accuracy: float, interval: Sequence[float], baseline: str, baseline_accuracy: float
) -> str:
    """A model counts as better or worse only if the baseline lies outside its 95% interval."""
    low, high = interval
    if baseline_accuracy < low:
        verdict = "better than"
    elif baseline_accuracy > high:
        verdict = "worse than"
    else:
        verdict = "not clearly better than"
    # Resampling a test with no mistakes gives no width, which is not certainty.
    spread = f" (95% interval: {percent(low)} to {percent(high)})" if low < high else ""
    return (
        f"This model is {verdict} a plain baseline. It is right in {percent(accuracy)} of test "
        f"cases{spread}, against {percent(baseline_accuracy)} for {baseline}."
    )


def kinds_of_mistake(predictions: Predictions, fires: str, others: str) -> str:
    """Count missed fires and false alarms. `fires` and `others` are plural nouns for the rows."""
    is_fire, called_fire = predictions.truth == 0, predictions.predicted == 0
    missed, false_alarms = np.sum(is_fire & ~called_fire), np.sum(~is_fire & called_fire)
    text = (
        f"It missed {missed:,} of {is_fire.sum():,} {fires}, and raised a false alarm on "
        f"{false_alarms:,} of {(~is_fire).sum():,} {others}."
    )
    if min(is_fire.sum(), (~is_fire).sum()) < _FEW_ROWS:
        text += f" With under {_FEW_ROWS} of one kind, that is too few to judge it by."
    return text
