"""The parser of rules and conditions. Nothing that a user writes is run as code.

statement  := both ("or" both)*
both       := negation ("and" negation)*
negation   := "not" negation | "(" statement ")" | "if" statement "then" statement | comparison
comparison := sum (order sum)+ | column ["not"] "in" list | sum ["not"] "between" sum "and" sum
            | column "is" ["not"] "missing" | column "->" column
sum        := columns, values and calendar functions, joined by + - * / ^ and parentheses
"""

import re
from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from rowmint.columns import Column
from rowmint.errors import RowmintError
from rowmint.rules.calendar import FUNCTIONS
from rowmint.rules.expressions import (
    MIRROR,
    Arrow,
    Comparison,
    Implication,
    Membership,
    Missing,
    Test,
    joined,
    parts_of,
)
from rowmint.rules.terms import Arithmetic, Call, Cell, Constant, Fixed, Term
from rowmint.schema import Schema

MAX_TOKENS, MAX_OPERATORS = 20_000, 100
KEYWORDS = r"(?i:and|or|not|in|is|between|missing|null|na|none)(?!\w)"
SOFT_KEYWORDS = r"(?i:if|then)(?!\w)"  # a column of that name goes first
SYMBOLS = r"->|==|!=|<>|<=|>=|\*\*|[-+*/^<>=()\[\]{},&|~]"
SYNONYMS = {"=": "==", "<>": "!=", "**": "^", "&": "and", "|": "or", "~": "not"}
SYNONYMS |= dict.fromkeys(["null", "na", "none"], "missing")
NESTING = {*"+-*/^(", "not", "if"}  # each may cost a level of recursion

Clauses = list[Test | Arrow]  # that must all hold


@dataclass
class Token:
    sort: str
    text: str


def parse(text: str, schema: Schema) -> Clauses:
    return Parser(text, schema).whole()


def quoted(name: object) -> str:
    """A column's name as a rule shows it."""
    is_bare = re.fullmatch(r"[^\W\d][\w .-]*\w|[^\W\d]", str(name)) and not re.fullmatch(KEYWORDS, str(name))
    return str(name) if is_bare else f"`{name}`"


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
            "symbol": f"{SYMBOLS}|{KEYWORDS}|{SOFT_KEYWORDS}",
            "word": r"\w+|\S",
        }
        pattern = "|".join(f"(?P<{sort}>{each})" for sort, each in sorts.items())
        self.tokens = [Token(str(found.lastgroup), found.group()) for found in re.finditer(pattern, text)]
        for token in self.tokens:
            if token.sort == "symbol":
                token.text = SYNONYMS.get(token.text.lower(), token.text.lower())
        operators = sum(token.sort == "symbol" and token.text in NESTING for token in self.tokens)
        if len(self.tokens) > MAX_TOKENS or operators > MAX_OPERATORS:
            self.fail("it is too long")

    def whole(self) -> Clauses:
        clauses = self.statement()
        if self.at < len(self.tokens):
            self.expected("'and', 'or' or the end")
        return clauses

    def statement(self) -> Clauses:
        choices = [self.both()]
        while self.take("or"):
            choices.append(self.both())
        return choices[0] if len(choices) == 1 else [joined("or", [self.test(each) for each in choices])]

    def both(self) -> Clauses:
        clauses = self.negation()
        while self.take("and"):
            clauses += self.negation()
        return clauses

    def negation(self) -> Clauses:
        if self.take("not"):
            return [*parts_of("and", self.test(self.negation()).negation())]
        if self.take("if"):
            when = self.test(self.statement())
            self.need("then")
            return [Implication(when=when, then=then) for then in parts_of("and", self.test(self.statement()))]
        if self.wraps_clauses():
            self.take("(")
            inner = self.statement()
            self.need(")")
            return inner
        return self.comparison()

    def test(self, clauses: Clauses) -> Test:
        tests = [clause for clause in clauses if not isinstance(clause, Arrow)]
        if len(tests) < len(clauses):
            self.fail("'->' cannot stand under 'or', 'not' or 'if'")
        return joined("and", tests)

    def comparison(self) -> Clauses:
        left = self.sum()
        if isinstance(left, Cell) and self.take("->"):
            return [Arrow(source=left.name, result=self.column().name)]
        if isinstance(left, Cell) and self.take("is"):
            negated = self.take("not")
            self.need("missing")
            return [Missing(name=left.name, missing=not negated)]
        negated = self.take("not")
        if word := self.need("in", "between") if negated else self.take("in", "between"):
            test = self.member(left) if word == "in" else self.between(left)
            return [*parts_of("and", test.negation() if negated else test)]
        clauses: Clauses = []
        while order := self.take(*MIRROR):
            right = self.sum()
            clauses.append(self.compare(left, order, right))
            left = right
        return clauses or self.expected("a comparison such as ==, <, in or is missing")

    def member(self, term: Term) -> Test:
        if not isinstance(term, Cell):
            return joined("or", [self.compare(term, "==", each) for each in self.listing()])
        constants = [self.constant(each, self.schema.by_name[term.name]) for each in self.listing()]
        return Membership(name=term.name, constants=constants, negated=False)

    def between(self, term: Term) -> Test:
        low = self.compare(term, ">=", self.sum())
        self.need("and")
        return joined("and", [low, self.compare(term, "<=", self.sum())])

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
        term = self.power()
        while sign := self.take("*", "/"):
            term = Arithmetic(left=term, sign=sign, right=self.power())
        return term

    def power(self) -> Term:
        term = self.atom()
        if not self.take("^"):
            return term
        exponent = self.atom()
        if exponent.names:
            self.fail("an exponent must be a number")
        return Arithmetic(left=term, sign="^", right=exponent)

    def call(self) -> Call | None:
        """A function's name may also be a column's, so the parenthesis decides."""
        texts = [token.text.lower() for token in self.tokens[self.at : self.at + 2]]
        function = next((each for each in FUNCTIONS if texts == [each, "("]), None)
        if function is None:
            return None
        self.at += 1
        terms = self.listing()
        dates = [self.schema.by_name[term.name] for term in terms if isinstance(term, Cell)]
        count = FUNCTIONS[function].arguments
        is_plain = all(isinstance(term, Cell | Fixed) for term in terms)
        if len(terms) != count or not is_plain or {column.form.type for column in dates} != {"date"}:
            self.fail(f"{function} takes " + ("a column of dates" if count == 1 else "two dates, the earlier first"))
        arguments = [
            self.schema.by_name[term.name] if isinstance(term, Cell) else int(self.constant(term, dates[0]))
            for term in terms
        ]
        return Call.of(function, *arguments)

    def atom(self) -> Term:
        if call := self.call():
            return call
        if self.take("("):
            term = self.sum()
            self.need(")")
            return term
        if self.take("-"):
            term = self.power()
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
        if not left.names or (isinstance(right, Cell) and isinstance(left, Arithmetic | Call)):
            left, order, right = right, MIRROR[order], left
        if not left.names:
            self.fail("a comparison needs a column")
        columns = [self.schema.by_name[name] for name in left.names + right.names]
        if isinstance(left, Cell) and isinstance(right, Fixed):
            constant = self.constant(right, columns[0])
            return Comparison(left=left, order=order, right=Fixed(constant=constant))
        texts = [column.form.type == "text" for column in columns]
        computed = any(isinstance(side, Arithmetic | Call) for side in (left, right))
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
