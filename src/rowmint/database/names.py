"""What the names of tables and columns say about keys."""

import re
from collections.abc import Sequence

from rowmint.columns.vocabulary import IDENTIFIERS, NUMBERED

KEY_WORDS = (IDENTIFIERS | NUMBERED | {"fk", "sk"}) - {"index"}
TABLE_AFFIXES = {"tbl", "tb", "t", "dim", "fact", "stg", "table", "dataset", "data"}

Words = tuple[str, ...]


def words_of(name: str) -> Words:
    """In lower case and in the singular: `OrderItems`, `order_item` and `order items` are alike."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower()
    return tuple(_singular(word) for word in re.findall(r"[^\W_]+", spaced))


def subject_of(table: str) -> Words:
    """What a table's name says that its rows are."""
    words = words_of(table)
    return tuple(word for word in words if word not in TABLE_AFFIXES) or words


def column_words(names: Sequence[str]) -> dict[str, Words]:
    """The words of a table's columns, less a short prefix that all of them have, as in `o_orderkey`."""
    words = {name: words_of(name) for name in names}
    firsts = {each[0] if len(each) > 1 else "" for each in words.values()}
    is_prefixed = len(words) > 1 and len(firsts) == 1 and 0 < len(min(firsts)) <= 3
    return {name: _key_word_apart(each[is_prefixed:]) for name, each in words.items()}


def is_key_name(words: Words) -> bool:
    return bool(KEY_WORDS & {*words[:1], *words[-1:]})


def stem(words: Words) -> Words:
    """What a key's name says that it is a key of. Empty for a bare `id`."""
    return tuple(word for word in words if word not in KEY_WORDS)


def ends_with(words: Words, ending: Words) -> bool:
    """At the start of a word, however the ending itself is split: `ship_postcode` ends with `post_code`."""
    return bool(ending) and any("".join(words[at:]) == "".join(ending) for at in range(len(words)))


def names_table(words: Words, table: str) -> bool:
    """Whether a column is called after a table: `customer`, `billing_customer_id` or `cust_no`."""
    own, subject = stem(words), subject_of(table)
    if not (own and subject and is_key_name(words)):
        return bool(own) and own == subject
    is_short_form = len(own) == 1 and len(own[0]) >= 3 and subject[-1].startswith(own[0])
    return ends_with(own, subject) or is_short_form


def _key_word_apart(words: Words) -> Words:
    """`userid` as `user id`. Shorter words, such as `paid` and `valid`, stay whole."""
    match = words and words[-1] not in KEY_WORDS and re.fullmatch(r"(.{4,})(id|key|code|number)", words[-1])
    return (*words[:-1], _singular(match[1]), match[2]) if match else words


def _singular(word: str) -> str:
    """Only good enough to make a word and its plural alike."""
    word = re.sub(r"(?<=ss|ch|sh)es$|(?<=[^aeiou]us)es$|(?<=x)es$|(?<=..[^su])s$", "", word)
    return re.sub(r"(?<=..)ie$", "y", word)
