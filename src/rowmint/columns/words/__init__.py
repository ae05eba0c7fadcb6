"""Writing text from the words and phrases that enough people used."""

from rowmint.columns.words.cues import Cue, find_cues
from rowmint.columns.words.writer import Writer

__all__ = ["Cue", "Writer", "find_cues"]
