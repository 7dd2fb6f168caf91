"""The class that a user's words for a heat site stand for."""

import re

from firesift.core import schema

_HEAT_SOURCES = """
    static industry industrial other plant factory works mill furnace oven kiln smelter foundry
    steel steelworks steelmill ironworks metal metallurgy aluminium aluminum copper nickel coke
    coking cement lime brick brickworks glass glassworks ceramics asphalt chemical petrochemical
    fertiliser fertilizer refinery flare flaring stack chimney gas oil oilfield petroleum lng well
    terminal platform rig power powerplant powerstation incinerator incineration landfill mine
    mining quarry solar greenhouse
"""
_QUALIFIERS = """
    a and of land source site heat thermal station facility complex field park area zone onshore
    iron coal fired blast natural waste paper pulp sugar processing production
"""
_CLASS_OF_WORD = {
    **dict.fromkeys(_HEAT_SOURCES.split(), schema.STATIC_LAND),
    **dict.fromkeys(("volcano", "volcanoes", "volcanic", "lava", "crater"), schema.VOLCANO),
    "offshore": schema.OFFSHORE,
}
_FILLERS = {*_QUALIFIERS.split(), "active"}
_FIRE_WORDS = {"0", "fire", "fires", "wildfire", "bushfire", "vegetation"}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower().strip().removesuffix(".0"))


def names_a_fire(text: str) -> bool:
    return not _FIRE_WORDS.isdisjoint(_words(text))


def site_class(text: str) -> int | None:
    """The class for words such as `steel works`, or None unless all are known and name no fire."""
    words = [word for word in _words(text) if word not in _FILLERS]
    if words in (["1"], ["2"], ["3"]):  # NASA's codes
        return int(words[0])
    classes = set()
    for word in words:
        spellings = (word, word.removesuffix("s"), re.sub("ies$", "y", word))
        known = [_CLASS_OF_WORD[each] for each in spellings if each in _CLASS_OF_WORD]
        if not known:
            return None
        classes.add(known[0])
    for code in (schema.VOLCANO, schema.OFFSHORE, schema.STATIC_LAND):
        if code in classes:
            return code
    return None
