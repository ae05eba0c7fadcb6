"""Tests as text that the grammar reads back."""

import pandas as pd

from rowmint.columns import Column
from rowmint.rules.expressions import Comparison, Implication, Junction, Membership, Missing, Test
from rowmint.rules.grammar import quoted
from rowmint.rules.terms import Arithmetic, Call, Cell, Constant, Term
from rowmint.schema import Schema

BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}


def literal(constant: Constant, column: Column) -> str:
    """A value of a column as a rule shows it."""
    if column.form.type == "number":
        return f"{constant:.15g}" if isinstance(constant, float) else str(constant)
    [word] = column.form.words(pd.Series(pd.array([constant])))
    return word.lower() if column.form.type == "boolean" else "'{}'".format(word.replace("'", "''"))


def text_of(test: Test, schema: Schema) -> str:
    match test:
        case Implication(when=when, then=then):
            return f"if {text_of(when, schema)} then {text_of(then, schema)}"
        case Junction(word=word, parts=parts):
            return f" {word} ".join(
                f"({text_of(part, schema)})" if isinstance(part, Junction | Implication) else text_of(part, schema)
                for part in parts
            )
        case Missing(name=name, missing=missing):
            return f"{quoted(name)} is {'' if missing else 'not '}missing"
        case Membership(name=name, constants=constants, negated=negated):
            words = [literal(each, schema.by_name[name]) for each in constants]
            if len(words) == 1:
                return f"{quoted(name)} {'!=' if negated else '=='} {words[0]}"
            return f"{quoted(name)} {'not in' if negated else 'in'} ({', '.join(words)})"
        case Comparison(left=Cell(name=name), order=order, constants=[constant]):
            return f"{quoted(name)} {order} {literal(constant, schema.by_name[name])}"
    return f"{_term(test.left, schema)} {test.order} {_term(test.right, schema)}"


def _term(term: Term, schema: Schema, binding: int = 0) -> str:
    if isinstance(term, Cell):
        return quoted(term.name)
    if isinstance(term, Call):
        column = schema.by_name[term.names[0]]
        words = [
            quoted(each.name) if isinstance(each, Cell) else literal(each.constant, column) for each in term.arguments
        ]
        return f"{term.function}({', '.join(words)})"
    if isinstance(term, Arithmetic):
        own = BINDING[term.sign]
        text = f"{_term(term.left, schema, own)} {term.sign} {_term(term.right, schema, own + 1)}"
        return f"({text})" if own < binding else text
    return f"{term.constant:.15g}"
