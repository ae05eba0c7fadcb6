"""The SQL inside a definition, such as a CHECK, in another dialect."""

from collections.abc import Mapping

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}  # where sqlglot's name is another
# What means the same everywhere.
PORTABLE = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.CurrentTimestamp, exp.CurrentDate),
    *(exp.And, exp.Or, exp.Not, exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In, exp.Is),
    *(exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs, exp.Coalesce, exp.Length, exp.Lower, exp.Upper, exp.Trim, exp.Like),
)


def names_in(sql: str, dialect: str | None) -> set[str]:
    """Every word of some SQL that could name a column."""
    tokens = sqlglot.tokenize(sql, _known(dialect))
    return {token.text for token in tokens if token.token_type != sqlglot.TokenType.STRING}


def constants_in(sql: str, dialect: str | None) -> list[str]:
    kinds = sqlglot.TokenType.STRING, sqlglot.TokenType.NUMBER
    return [token.text for token in sqlglot.tokenize(sql, _known(dialect)) if token.token_type in kinds]


def translated(sql: str, families: Mapping[str, str | None], source: str | None, target: str) -> str | None:
    """An expression over columns of these families in the target's dialect, or None if it may not mean the same."""
    if source == target:
        return sql
    try:
        tree = _simplified(sqlglot.parse_one(sql, read=_known(source)))
    except SqlglotError:
        return None
    names = {name.lower(): name for name in families}
    for node in tree.find_all(exp.Column):
        name = names.get(node.name.lower())
        if name is None or (families[name] == "boolean" and tree.find(exp.Literal)):  # only some take 1 for true
            return None
        node.set("this", exp.to_identifier(name, quoted=True))
    return tree.sql(_known(target)) if all(isinstance(node, PORTABLE) for node in tree.walk()) else None


def _simplified(tree: exp.Expr) -> exp.Expr:
    """As it was written before PostgreSQL spelled out each cast and turned IN into = ANY."""
    tree = exp.Paren(this=tree)
    for cast in list(tree.find_all(exp.Cast)):
        if isinstance(cast.this.unnest(), exp.Literal | exp.Array) or cast.to.is_type("text", "decimal", "double"):
            cast.replace(cast.this)
    for equality in list(tree.find_all(exp.EQ)):
        if isinstance(equality.right, exp.Any) and (array := equality.right.find(exp.Array)):
            equality.replace(exp.In(this=equality.left, expressions=array.expressions))
    return tree.this


def _known(dialect: str | None) -> str | None:
    name = DIALECTS.get(dialect or "", dialect)
    return name if name in [each.value for each in sqlglot.Dialects] else None
