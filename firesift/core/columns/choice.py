"""The columns that a user names, one by one or by group."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from firesift.core.errors import InputError


def names_in(texts: str | Iterable[str] | None) -> tuple[str, ...]:
    """Each text may hold several, with commas between."""
    joined = texts if isinstance(texts, str) else ",".join(map(str, texts or ()))
    return tuple(joined.lower().replace(",", " ").split())


def chosen_columns(
    names: Iterable[str], known: Sequence[str], groups: Mapping[str, Iterable[str]], what: str
) -> list[str]:
    """Each once, in the order asked for. `what` is the word for a column, in messages."""
    chosen = []
    for name in names:
        if name in groups:
            chosen += [member for member in groups[name] if member in known]
        elif name in known:
            chosen.append(name)
        else:
            like = get_close_matches(name, [*groups, *known], 3)
            guess = f" Did you mean {' or '.join(like)}?" if like else ""
            by_group = f" The groups are {', '.join(groups)}." if groups else ""
            raise InputError(f"There is no {what} {name!r}.{guess}{by_group}")
    return list(dict.fromkeys(chosen))
