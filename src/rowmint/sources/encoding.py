"""A text file's encoding, as one call to chardet finds it."""

import re

import chardet

from rowmint.errors import RowmintError

# What spreadsheets save. Offered every encoding there is, the detector takes Russian for Kazakh.
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874", "mac-roman"),
    *("cp932", "euc-jp", "cp949", "gb18030", "big5", "koi8-r"),
    *("iso8859-2", "cp850"),  # of Unix and DOS; they would pass for cp1250 and mac-roman
]
CELL_END = rb'[\t\r\n,;"\x01\x1f]'
ASCII_CELLS = re.compile(rb"(?:^|%b)[\x01-\x7f]*%b" % (CELL_END, CELL_END))  # which only dilute the evidence
# Signs that stand as they do in cp1252 text. Several of their bytes are letters, or halves of letters, elsewhere: so
# they may not touch each other, and those that Central Europe reads as letters may not stand in a word.
SIGNS = re.compile(
    "(?:[°µ±§©®·«»€™•]|[£¥¢¼½¾×÷](?![a-z])(?<![a-z].)|[²³¹ºª](?![a-z])(?<![A-Za-z]{3}.))(?![¡-ÿ])|[\u00a0‘’“”–—…]"
)
# What a wrong encoding makes of letters: a control character, a sign inside a word, or a capital after a small letter.
GARBLED = re.compile(r"[\x80-\x9f]|[^\W\d][¡¢£¤¥¦§¨©ª«¬®¯±³¶¸¹»¼½¾¿‚ƒ„“”†‡ˆ‰‹›˜ˇ˘˛˝÷][^\W\d]|[a-z][À-ÖØ-ÞĽŽŠ][a-z]")
SELDOM_WESTERN = re.compile("[ÞþÐð]")  # where Turkish and the Baltic languages have their commonest accents
STRAYS = 0.02  # the share of the characters outside ASCII that may look garbled in a true reading
TIE = 1.4  # confidences within this factor of each other are a tie
MARGIN = 0.03  # a sure verdict is this far ahead of any that gives another text


def find_encoding(start: bytes) -> str:
    """The detector's verdict on a file's first bytes. A tie goes to cp1252, and any other doubt to the user.

    The detector goes by the letters of languages, so it has nothing to say of a file that has only signs, such as °.
    """
    if b"\0" in start and 2 * len(re.findall(b"\0+", start)) <= start.count(b"\n"):  # UTF-16 has one in every line
        start = start.replace(b"\0", b"")
    evidence = b" ".join(dict.fromkeys(ASCII_CELLS.split(start))).strip(b" ")
    guesses = chardet.detect_all(evidence, ignore_threshold=True, include_encodings=ENCODINGS, compat_names=False)
    best = guesses[0]["encoding"]
    if best is None:
        raise RowmintError("it is not a text file. Give it the extension of its real format.")
    if best == "ascii" or best.startswith("utf"):
        return best.replace("ascii", "utf-8")
    western = evidence.decode("cp1252", "replace")
    if SIGNS.sub("", western).isascii() and not _is_garbled(western):
        return "cp1252"
    confidences = {guess["encoding"]: guess["confidence"] for guess in guesses if guess["encoding"]}
    likeliest = _likeliest(evidence, confidences)
    if len({evidence.decode(encoding, "replace") for encoding in likeliest}) != 1:
        examples = " or ".join(dict.fromkeys([best, *likeliest[:2], "cp1252"]))
        raise RowmintError(f"its encoding is unclear; it may be {examples}. Name it with --encoding.")
    return likeliest[0]


def _likeliest(evidence: bytes, confidences: dict[str, float]) -> list[str]:
    """The encodings at the top, less those that garble words."""
    top = max(confidences.values())

    def down_to(least: float) -> list[str]:
        near = [name for name, confidence in confidences.items() if confidence >= least]
        return [name for name in near if not _is_garbled(evidence.decode(name, "replace"))]

    if "cp1252" in (tied := down_to(top / TIE)):
        return tied if SELDOM_WESTERN.search(evidence.decode("cp1252", "replace")) else ["cp1252"]
    return down_to(top - MARGIN)


def _is_garbled(text: str) -> bool:
    return len(GARBLED.findall(text)) > STRAYS * len(re.findall(r"[^\0-\x7f]", text))
