"""Model files of released formats, rewritten as they are opened into what the current format would hold."""

from rowmint.migration.format_1 import from_format_1

MIGRATIONS = {("model", 1): from_format_1}
