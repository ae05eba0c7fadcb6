"""Names, e-mail addresses, phone numbers, street addresses and the like: recognising them, and inventing others."""

from rowmint.columns.personal.column import Personal
from rowmint.columns.personal.recognition import CONTACT

__all__ = ["CONTACT", "Personal"]
