"""What stands beside a number: a currency, a multiple such as K, or a unit, and how to convert it."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from unicodedata import normalize

SIGNS = "$€£¥₹₩₽₺₪₫฿¢"
CURRENCY = rf"[a-z]{{0,3}}[{SIGNS}]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|rm|rs\.?|kr\.?"
SAME_CURRENCY = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹", "rs.": "₹"}
AFTER_MONEY = {"mm": "mio", "t": "tn"}  # which are otherwise a length and a weight
COUNT = "1"  # the unit of a column in which m means a million


def _sizes(names: dict[str, float]) -> dict[str, float]:
    return {name: size for spellings, size in names.items() for name in spellings.split()}


MULTIPLES = _sizes(
    {"k thousand tsd": 1e3, "万": 1e4, "lakh lakhs lac": 1e5, "m mn mio million millions": 1e6}
    | {"cr crore crores": 1e7, "亿": 1e8, "b bn billion billions mrd": 1e9, "tn trillion": 1e12, COUNT: 1}
)
TIME = _sizes(
    {"ms": 1e-3, "s sec secs second seconds": 1, "m min mins minute minutes": 60, "h hr hrs hour hours": 3600}
    | {"d day days": 86_400, "w wk wks week weeks": 604_800, "mo mon mons month months": 2_629_800}
    | {"y yr yrs year years": 31_557_600, "ns": 1e-9, "us \u03bcs": 1e-6}
)
DIMENSIONS = (
    MULTIPLES,
    TIME,
    _sizes({"mg": 1e-3, "g": 1, "kg kgs": 1e3, "t": 1e6, "oz": 28.349523125, "lb lbs": 453.59237}),
    _sizes({"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, 'in "': 0.0254, "ft '": 0.3048, "mi miles": 1609.344}),
    _sizes({"m2 sqm": 1, "ft2 sqft": 0.09290304, "acre acres": 4046.8564224, "ha": 1e4, "km2": 1e6}),
    _sizes({"w": 1, "kw": 1e3}),
    _sizes({"wh": 1, "kwh": 1e3, "mwh": 1e6}),
    _sizes({"khz": 1e3, "mhz": 1e6, "ghz": 1e9}),
    _sizes({"kbps": 1e3, "mbps": 1e6, "gbps": 1e9}),
    _sizes({"ml": 1e-3, "cl": 0.01, "l": 1}),
    _sizes(
        {"b bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30}
    ),
)
KNOWN = {name for sizes in DIMENSIONS for name in sizes}

Terms = list[tuple[float, str]]  # a quantity as a sum, such as 5 ft and 11 in
NUMBER = r"\d+(?:\.\d+)?"
TERM = re.compile(rf"""(-?{NUMBER}) ?([a-z]+|'|")\.?,? ?(?:and )?""")
CLOCK = re.compile(r"(.*?)([-+]?)(\d+):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:\.\d+)?))?")
POWER = re.compile(rf"(?:(-?{NUMBER}) ?[x\xd7*] ?)?10\^([-+]?\d{{1,3}})")
FRACTION = re.compile(r"(?:(\d+)[ -]+)?([1-9]\d?/(?:2|3|4|8|16|32))(?: ?([a-z\"]+))?")
SUPERSCRIPTS = re.compile("[\u207a\u207b]?[\u2070\xb9\xb2\xb3\u2074-\u2079]+")
SHORT_CLOCK = "h:mm or m:ss"  # the unit of the first field of 55:46, which its column decides


@lru_cache(1024)
def split(unit: str) -> tuple[str, str]:
    """The currency, and the rest."""
    unit = normalize("NFKC", unit).strip()
    if unit in KNOWN:
        return "", unit
    found = re.search(rf"^(?:{CURRENCY})(?![a-z]{{3}})|(?:\b(?:{CURRENCY})|[{SIGNS}])$", unit)
    if not found or found[0][:-1] in MULTIPLES:  # 5 k€
        found = re.search(f"[{SIGNS}]", unit)
    currency = found[0] if found else ""
    rest = unit.replace(currency, "", 1).strip(" .")
    return SAME_CURRENCY.get(currency, currency), AFTER_MONEY.get(rest, rest) if currency else rest


def factor(given: str, wanted: str, strict: bool = False) -> float:
    """The factor from the `given` unit to the column's unit, or NaN if they cannot be converted.

    A bare number is in the column's unit. Unless `strict`, a column with no unit takes any that is known.
    """
    (currency, unit), (own_currency, own) = split(given), split(wanted)
    if currency and currency != own_currency and (own_currency or strict):
        return math.nan
    if not unit or unit == own:
        return 1
    if not own and unit in MULTIPLES and (unit != "m" or currency or own_currency):
        return MULTIPLES[unit]
    for sizes in DIMENSIONS:
        if unit in sizes and own in sizes:
            return sizes[unit] / sizes[own]
    return 1 if not strict and not own and unit in KNOWN - {"m"} else math.nan


def terms_of(text: str) -> Terms:
    """Parse a compound quantity: 1h 30m, 3 days 04:10:00, 5'11", 1 1/2 or 2 x 10^3."""
    text = SUPERSCRIPTS.sub(lambda found: f"^{found[0]}", re.sub("(?=[\xbc-\xbe\u2150-\u215e])", " ", text))
    text = normalize("NFKC", text).replace("\u2212", "-").replace("\u2044", "/").replace("''", '"').strip()
    if found := POWER.fullmatch(text):
        return [(float(f"{found[1] or 1}e{found[2]}"), "")]
    if found := FRACTION.fullmatch(text):
        return [(int(found[1] or 0) + float(Fraction(found[2])), found[3] or "")]
    clock: Terms = []
    text = re.sub(r"^(\d+)[-. ](?=\d\d:\d\d:\d\d)", r"\1d ", text)  # days, as Slurm and .NET write them
    if found := CLOCK.fullmatch(text):
        text, sign, first, second = found[1], -1 if found[2] == "-" else 1, float(found[3]), float(found[4])
        unit = "h" if found[5] or text else "min" if "." in found[4] else SHORT_CLOCK
        clock = [(sign * (first + second / 60 + float(found[5] or 0) / 3600), unit)]
    elif re.fullmatch(r"p(t?\d[\d.]*[ymwdhs])+", text):  # ISO 8601, where M before the T means months
        days, _, time = text[1:].partition("t")
        text = days.replace("m", "mo") + time
    elif found := re.fullmatch(r"\d+(h|') ?\d\d?", text):  # 1h30 and 5'11 leave their last unit unsaid
        text += "min" if found[1] == "h" else '"'
    terms = [(float(number), unit) for number, unit in TERM.findall(text)]
    if TERM.sub("", text) or any(unit not in KNOWN for _, unit in terms):
        return []
    if not clock and text.startswith("-"):  # the sign belongs to the whole; pandas signs a clock by itself
        terms = [(-abs(number), unit) for number, unit in terms]
    return terms + clock
