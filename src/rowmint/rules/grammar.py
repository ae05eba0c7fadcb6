"""The parser of rules and conditions. Nothing that a user writes is run as code.

clauses := clause ("and" clause)*
clause  := sum (order sum)+ | column ["not"] "in" list | column "between" value "and" value
         | column "is" ["not"] "missing" | column "->" column
sum     := columns and values joined by + - * / and parentheses
"""

import re
from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from rowmint.columns import Column
from rowmint.errors import RowmintError
from rowmint.rules.expressions import (
    MIRROR,
    Arithmetic,
    Arrow,
    Cell,
    Comparison,
    Constant,
    Fixed,
    Membership,
    Missing,
    Term,
    Test,
)
from rowmint.schema import Schema

MAX_TOKENS, MAX_OPERATORS = 20_000, 100
KEYWORDS = r"(?i:and|or|not|in|is|between|missing|null|na|none)(?!\w)"
SYMBOLS = r"->|==|!=|<>|<=|>=|[-+*/<>=()\[\]{},&]"
SYNONYMS = {"=": "==", "<>": "!=", "&": "and", "null": "missing", "na": "missing", "none": "missing"}


@dataclass
class Token:
    sort: str
    text: str


def parse(text: str, schema: Schema) -> list[Test | Arrow]:
    return Parser(text, schema).clauses()


def quoted(name: object) -> str:
    """A column's name as a rule shows it."""
    plain = re.fullmatch(r"[^\W\d][\w .-]*\w|[^\W\d]", str(name)) and not re.fullmatch(KEYWORDS, str(name))
    return str(name) if plain else f"`{name}`"


class Parser:
    def __init__(self, text: str, schema: Schema) -> None:
        self.text, self.schema, self.at = text, schema, 0
        # Names are matched whole and longest first, so that spaces and hyphens in them need no quotes.
        names = sorted((str(column.name) for column in schema.columns), key=len, reverse=True)
        bare = "|".join(
            re.escape(name) for name in names if re.search(r"[^\W\d]", name) and not re.fullmatch(KEYWORDS, name)
        )
        sorts = {
            "column": rf"`[^`]*`|(?:{bare or '(?!)'})(?!\w)",
            "text": r"""'(?:[^']|'')*'|"(?:[^"]|"")*\"""",
            "number": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?(?!\w)",
            "symbol": f"{SYMBOLS}|{KEYWORDS}",
            "word": r"\w+|\S",
        }
        pattern = "|".join(f"(?P<{sort}>{each})" for sort, each in sorts.items())
        self.tokens = [Token(str(found.lastgroup), found.group()) for found in re.finditer(pattern, text)]
        for token in self.tokens:
            if token.sort == "symbol":
                token.text = SYNONYMS.get(token.text.lower(), token.text.lower())
        operators = sum(token.sort == "symbol" and token.text in "+-*/(" for token in self.tokens)
        if len(self.tokens) > MAX_TOKENS or operators > MAX_OPERATORS:
            self.fail("it is too long")

    def clauses(self) -> list[Test | Arrow]:
        clauses = self.clause()
        while self.take("and"):
            clauses += self.clause()
        if self.take("or"):
            self.fail("'or' is not supported. For several values write: column in ('a', 'b')")
        if self.at < len(self.tokens):
            self.expected("'and' or the end")
        return clauses

    def clause(self) -> list[Test | Arrow]:
        if self.wraps_clauses():
            self.take("(")
            inner = self.clause()
            while self.take("and"):
                inner += self.clause()
            self.need(")")
            return inner
        left = self.sum()
        if isinstance(left, Cell):
            name = left.name
            if self.take("->"):
                return [Arrow(source=name, result=self.column().name)]
            if self.take("is"):
                negated = self.take("not")
                self.need("missing")
                return [Missing(name=name, missing=not negated)]
            if self.take("between"):
                low = self.compare(left, ">=", self.sum())
                self.need("and")
                return [low, self.compare(left, "<=", self.sum())]
            if (negated := self.take("not") and self.need("in")) or self.take("in"):
                constants = [self.constant(each, self.schema.by_name[name]) for each in self.listing()]
                return [Membership(name=name, constants=constants, negated=bool(negated))]
        clauses: list[Test | Arrow] = []
        while order := self.take(*MIRROR):
            right = self.sum()
            clauses.append(self.compare(left, order, right))
            left = right
        return clauses or self.expected("a comparison such as ==, <, in or is missing")

    def wraps_clauses(self) -> bool:
        """Whether a parenthesis opens here that holds a comparison, as in `(a > 1) & (b < 2)`."""
        depth = 0
        for token in self.tokens[self.at :]:
            depth += {"(": 1, ")": -1}.get(token.text, 0)
            if depth == 0 or (token.sort == "symbol" and token.text in (*MIRROR, "in", "is", "between", "->")):
                return depth > 0
        return False

    def listing(self) -> list[Term]:
        closing = {"(": ")", "[": "]", "{": "}"}[self.need("(", "[", "{")]
        terms = [self.atom()]
        while not self.take(closing):
            self.need(",")
            if self.take(closing):
                break
            terms.append(self.atom())
        return terms

    def sum(self) -> Term:
        term = self.product()
        while sign := self.take("+", "-"):
            term = Arithmetic(left=term, sign=sign, right=self.product())
        return term

    def product(self) -> Term:
        term = self.atom()
        while sign := self.take("*", "/"):
            term = Arithmetic(left=term, sign=sign, right=self.atom())
        return term

    def atom(self) -> Term:
        if self.take("("):
            term = self.sum()
            self.need(")")
            return term
        if self.take("-"):
            term = self.atom()
            if isinstance(term, Fixed) and not isinstance(term.constant, str):
                return Fixed(constant=-term.constant)
            return Arithmetic(left=Fixed(constant=0), sign="-", right=term)
        token = self.tokens[self.at] if self.at < len(self.tokens) else Token("end", "")
        if token.sort == "number" and len(token.text) < 20:
            self.at += 1
            padded = re.match(r"0\d", token.text)
            return Fixed(
                constant=token.text if padded else int(token.text) if token.text.isdigit() else float(token.text)
            )
        if token.sort == "text" or token.text.lower() in ("true", "false"):
            self.at += 1
            quote = token.text[0]
            return Fixed(constant=token.text[1:-1].replace(2 * quote, quote) if token.sort == "text" else token.text)
        return Cell(name=self.column().name)

    def column(self) -> Column:
        if self.at == len(self.tokens) or self.tokens[self.at].sort not in ("column", "word"):
            self.expected("a column or a value")
        self.at += 1
        try:
            return self.schema.column(self.tokens[self.at - 1].text.strip("`"))
        except RowmintError as error:
            self.fail(f"{str(error)[0].lower()}{str(error)[1:]} Text values go in quotes")

    def compare(self, left: Term, order: Any, right: Term) -> Comparison:
        if not left.names or (isinstance(right, Cell) and isinstance(left, Arithmetic)):
            left, order, right = right, MIRROR[order], left
        if not left.names:
            self.fail("a comparison needs a column")
        columns = [self.schema.by_name[name] for name in left.names + right.names]
        if isinstance(left, Cell) and isinstance(right, Fixed):
            constant = self.constant(right, columns[0])
            return Comparison(left=left, order=order, right=Fixed(constant=constant))
        texts = [column.form.type == "text" for column in columns]
        computed = Arithmetic in (type(left), type(right))
        if _has_text(left) or _has_text(right) or (any(texts) and (computed or not all(texts))):
            self.fail("arithmetic needs numbers, and text can be compared only with text")
        slack = (columns[0].precision or 0) / 2 if isinstance(left, Cell) else 1e-9
        return Comparison(left=left, order=order, right=right, slack=slack)

    def constant(self, term: Term, column: Column) -> Constant:
        """A value as the column holds it: '2024-01-31' is a date to a column of dates."""
        if not isinstance(term, Fixed):
            self.fail("a list holds only values")
        if column.form.type == "number" and not isinstance(term.constant, str):
            return term.constant
        [value] = column.parse(pd.Series([str(term.constant)], name=column.name)).tolist()
        if pd.isna(value):
            self.fail(f"{term.constant!r} is no value. Write: {quoted(column.name)} is missing")
        return value

    def take(self, *symbols: str) -> Any:
        if (
            self.at < len(self.tokens)
            and self.tokens[self.at].sort == "symbol"
            and self.tokens[self.at].text in symbols
        ):
            self.at += 1
            return self.tokens[self.at - 1].text
        return None

    def need(self, *symbols: str) -> str:
        return self.take(*symbols) or self.expected(repr(symbols[0]))

    def expected(self, what: str) -> NoReturn:
        self.fail(
            f"expected {what} " + (f"at {self.tokens[self.at].text!r}" if self.at < len(self.tokens) else "at the end")
        )

    def fail(self, reason: str) -> NoReturn:
        raise RowmintError(f"Cannot read {self.text[:200]!r}: {reason}.")


def _has_text(term: Term) -> bool:
    if isinstance(term, Arithmetic):
        return _has_text(term.left) or _has_text(term.right)
    return isinstance(term, Fixed) and isinstance(term.constant, str)
