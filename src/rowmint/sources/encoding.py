"""A text file's encoding, as one call to chardet finds it."""

import re

import chardet

from rowmint.errors import RowmintError

# What spreadsheets save. Offered every encoding there is, the detector takes Russian for Kazakh.
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874", "mac-roman"),
    *("cp932", "euc-jp", "cp949", "gb18030", "big5", "koi8-r"),
]
CELL_END = rb'[\t\r\n,;"\x01\x1f]'
ASCII_CELLS = re.compile(rb"(?:^|%b)[\x01-\x7f]*%b" % (CELL_END, CELL_END))  # which only dilute the evidence
# Signs that stand as they do in cp1252 text. Several of their bytes are letters, or halves of letters, elsewhere: so
# they may not touch each other, and those that Central Europe reads as letters may not stand in a word.
SIGNS = re.compile(
    "(?:[°µ±§©®·«»€™•]|[£¥¢¼½¾×÷](?![a-z])(?<![a-z].)|[²³¹ºª](?![a-z])(?<![A-Za-z]{3}.))(?![¡-ÿ])|[\u00a0‘’“”–—…]"
)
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
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if best is None:
        raise RowmintError("it is not a text file. Give it the extension of its real format.")
    if best == "ascii" or best.startswith("utf"):
        return best.replace("ascii", "utf-8")
    is_tie = any(guess["encoding"] == "cp1252" and guess["confidence"] * TIE >= confidence for guess in guesses)
    if is_tie or SIGNS.sub("", evidence.decode("cp1252", "replace")).isascii():
        return "cp1252"
    close = [guess["encoding"] or best for guess in guesses if guess["confidence"] > confidence - MARGIN]
    if len({evidence.decode(encoding, "replace") for encoding in close}) > 1:
        raise RowmintError(f"its encoding is unclear; it may be cp1252 or {best}. Name it with --encoding.")
    return best
