"""The rows of totals and averages that spreadsheets add to a table."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# As Excel and LibreOffice label such rows, and as people do.
_WORDS = """
    totals? subtotals? sum average avg mean count totale?s? totaux totali subtotale somme somma
    soma suma summe summa gesamt gesamtsumme gesamtergebnis ergebnis insgesamt zwischensumme
    totaal eindtotaal subtotaal totalt yhteensä razem ogółem łącznie celkem spolu součet ukupno
    skupaj összesen végösszeg toplam jumlah tổng kokku kopā gjithsej
    σ[υύ]νολ[οα] [αά]θροισμα итого? всего сумма всього разом общо укупно вкупно
    moyenne m[eé]dia promedio mittelwert durchschnitt gemiddelde średnia průměr átlag ortalama
    μ[εέ]σο[ςσ] среднее 合計 合计 総計 总计 總計 小計 小计 平均 합계 총계 평균 รวม
    المجموع الإجمالي مجموع कुल
"""  # noqa: RUF001
_WORD = "|".join(_WORDS.split())
_QUALIFIER = r"grand?|sub|sous|g[eé]n[eé]rale?|geral|genel|complessivo|γενικ[οό]|[οό]ρο[ςσ]|общий"  # noqa: RUF001
_ONLY_TOTAL = re.compile(rf"(?i)\W*(({_QUALIFIER})\W*)?({_WORD})(\W+({_QUALIFIER}))?[\W\d]*")
_ENGLISH = r"(?i)\s*((grand|sub)[ -]?)?(totals?|sum|average|mean|count)\W*"
_HAS_TOTAL = re.compile(rf"(?i)\b({_WORD})\b")
# A sum is often shown to two decimals. A mean lies among real places, so it must fit to 10 m.
_SUM_DEGREES, _MEAN_DEGREES = 0.011, 0.0001


def says_total(cell: object) -> bool:
    """Whether a cell says only `Total`, `Average` or the like."""
    return bool(_ONLY_TOTAL.fullmatch(str(cell)[:100]))


def says_total_in_english(cell: object) -> bool:
    """For where a label alone decides: in other languages such words are towns too, as Soma is."""
    return bool(re.fullmatch(_ENGLISH, str(cell)[:100]))


def are_totals(fields: pd.DataFrame, longitude: ArrayLike, latitude: ArrayLike) -> np.ndarray:
    """Whether each point's coordinates are the sum of other rows', or their mean under a label.

    A label alone proves nothing: a refinery or a filling station may be called Total.
    """
    places = np.asarray(longitude) + 1j * np.asarray(latitude)
    places[places == 0] = np.nan  # it stands for no position, and would make any row a sum
    is_total = np.zeros(len(places), bool)
    whole, count = complex(np.nansum(places)), int(np.isfinite(places).sum())
    # The sums and counts of all rows so far, and of those since the last total.
    above, group = (0j, 0), (0j, 0)
    for row in np.flatnonzero(np.isfinite(places)).tolist():
        place = complex(places[row])
        others = (whole - place, count - 1)
        if any(n > 1 and abs(place - total) < _SUM_DEGREES for total, n in (above, group, others)):
            # Whole degrees add up by chance.
            is_total[row] = bool(place.real % 1 or place.imag % 1) or _has_label(fields, row)
        elif any(n and abs(place - total / n) < _MEAN_DEGREES for total, n in (above, group)):
            is_total[row] = _has_label(fields, row)
        if is_total[row]:
            group = (0j, 0)
        else:
            above, group = ((total + place, n + 1) for total, n in (above, group))
    return is_total


def _has_label(fields: pd.DataFrame, row: int) -> bool:
    return any(_HAS_TOTAL.search(cell) for cell in fields.iloc[row] if isinstance(cell, str))
