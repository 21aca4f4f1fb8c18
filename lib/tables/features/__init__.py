"""The ways in which a user's column becomes features: how each is chosen at fit, and applied ever after.

Their fields are saved in models, and their output is what those models learned from. A later release may
add a field with a default, but must not rename one or change what it means.
"""

from lib.tables.features.category import Category
from lib.tables.features.date import Date
from lib.tables.features.number import Number
from lib.tables.features.pattern import Pattern
from lib.tables.features.text import Text

Feature = Number | Date | Pattern | Category | Text
TYPES: dict[str, type[Feature]] = {
    kind.__name__.lower(): kind for kind in (Number, Date, Pattern, Category, Text)
}
