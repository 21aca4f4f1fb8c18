"""One date or period without its time of day, taken apart: 31/01/24, 14jan2022, March 1st 2024, 2018Q1."""

import datetime
import re
from contextlib import suppress
from functools import lru_cache
from math import nan

MONTHS = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
MONTH_NUMBERS = {
    name[:end]: number
    for names in MONTHS
    for number, name in enumerate(names.split(), 1)
    for end in (3, 4, None)
    if name[:end] != "jui"
} | {"mrz": 3, "mrt": 3}
FILLER = re.compile(
    r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|mo|di|mi|do|fr|sa|so|st|nd|rd|th|of|de|\u0433|[年月日년월일]"
)
TOKEN = re.compile(r"\d+|[^\W\d_]+")
# The fields of each sequence of tokens: Y is four digits, n one or two, M a month's name, and p a period's
# letter. `a` and `b` are a day and a month in an order that the text does not show.
LAYOUTS = {
    "Ynn": "year month day", "YMn": "year month day", "nMY": "day month year", "nMn": "day month year",
    "MnY": "month day year", "Mnn": "month day year", "nnY": "a b year", "nnn": "a b year",
    "Yn": "year month", "YM": "year month", "nY": "month year", "MY": "month year", "Mn": "month year",
    "Ypn": "year period nth", "pnY": "period nth year", "npY": "nth period year", "npn": "nth period year",
    "pnn": "period nth year", "Ypnn": "year period nth day", "YY": "year month",
}  # fmt: skip
MONTHS_IN = {"q": 3, "t": 3, "h": 6, "m": 1, "w": 0}
# The year, which is below 100 if it has two digits; two more fields; and whether their order is open.
# If it is not, they are the month and the day.
Fields = tuple[float, float, float, bool]
NO_DATE: Fields = (nan, nan, nan, False)


@lru_cache(1 << 14)  # a fit reads each column twice: to choose its reading, and to apply it
def fields_of(text: str) -> Fields:
    if compact := re.fullmatch(r"((?:19|20)\d\d)([01]\d)(\d\d)|(\d\d)(\d\d)((?:19|20)\d\d)", text):
        text = "-".join(filter(None, compact.groups()))
    if fiscal := re.fullmatch(r"fy ?(\d{4}|\d\d)[ -]?(q\d)?|(q\d)[ -]?fy ?(\d{4}|\d\d)", text):
        text = f"{fiscal[2] or fiscal[3] or 'q1'} {fiscal[1] or fiscal[4]}"
    if not re.fullmatch(r"\w[\w /.,'-]*", text):
        return NO_DATE
    text = text.replace("quarter", "q").replace("week", "w")
    tokens = [token for token in TOKEN.findall(text) if not FILLER.fullmatch(token)]
    shape = "".join(map(_shape, tokens))
    if shape not in LAYOUTS or not _is_written_as_a_date(shape, text):
        return NO_DATE
    named = dict(zip(LAYOUTS[shape].split(), tokens, strict=True))
    period = named.pop("period", "")
    if len(named["year"]) < 2 or (len(named["year"]) == 4 and int(named["year"]) < 1000):  # a placeholder
        return NO_DATE
    field = {name: MONTH_NUMBERS.get(token) or int(token) for name, token in named.items()}
    year = field["year"]
    if "a" in field:  # dots always put the day first
        return (year, field["b"], field["a"], False) if "." in text else (year, field["a"], field["b"], True)
    if period == "w":
        with suppress(ValueError):
            monday = datetime.date.fromisocalendar(
                year + 2000 * (year < 100), field["nth"], field.get("day", 1)
            )
            return monday.year, monday.month, monday.day, False
        return NO_DATE
    if period:
        return year, (field["nth"] - 1) * MONTHS_IN[period] + 1, 1, False
    if shape in ("Yn", "YY") and not 1 <= field["month"] <= 12:
        # The season 2011-12 reads as a December, so 2012-13 does too, which keeps all seasons in order.
        return (year, 12, 1, False) if field["month"] in (year + 1, (year + 1) % 100) else NO_DATE
    return year, field["month"], field.get("day", 1), False


def _shape(token: str) -> str:
    if token.isdecimal():
        return "Y" if len(token) == 4 else "n" if len(token) <= 2 else "?"
    return "M" if token in MONTH_NUMBERS else "p" if token in MONTHS_IN else "?"


def _is_written_as_a_date(shape: str, text: str) -> bool:
    """1.2.10 is a version, 1 2 10 a list, 1200-10 a part number, and May 22 has no year."""
    if shape == "nnn":
        return bool(re.search(r"\d+([-/])\d+\1\d\d|\d\d\.\d\d\.\d\d", text))
    if shape in ("Yn", "nY", "YY", "Ypn"):
        return bool(re.search(r"(^|\D)(18|19|20)\d\d", text)) and "," not in text
    if shape == "npn":
        return "q" in text
    return shape != "Mn" or bool(re.search(r"[-']\d\d$", text))
