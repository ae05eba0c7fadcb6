"""Finding who a table's rows are about. Structure is the evidence, and headers are only a hint.

A *key* is a column, or a group of columns, that repeats and tells groups of rows apart. A key is either a person or
something that people share, such as a department. In doubt it is a person, since that errs towards protection.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from rowmint.privacy.clues import FIXED, Clue, Grouping, chance_agreement, combined
from rowmint.privacy.entity import ASKED, Entity, Name
from rowmint.privacy.protection import MIN_PEOPLE
from rowmint.privacy.time import find_time, is_panel

MANY = 30  # values, from which a column could tell people apart
SURELY_MANY = 100
MOSTLY = 0.7
RETURNING = 0.15  # the share of people with several rows from which those are histories
RETURNING_BY_KEY = 0.01  # the same where a key shows them, which would otherwise repeat on unrelated rows
SEARCH_CELLS, MAX_SEEDS, MIN_SEEDS = 5_000_000, 48, 8  # bound the columns that are tried as keys
GROWN_SEEDS, MAX_BASIS = 3, 8
TYPICAL = 0.7  # standard deviations
NEAR_MISSES = 0.3  # as a share of the repeats, from which chance explains those


def find_entity(table: Sequence[Clue], entity: Sequence[Name] | None, time: Name | None) -> Entity:
    """`entity` and `time` are what the user has said, if anything."""
    keys = [Grouping([clue], table) for clue in _seeds(table)] if entity != [] else []
    if entity is None:
        people, reason = _choose(list(_candidates(keys, table)))
    else:
        basis = [clue for name in entity for clue in table if clue.name == name]
        people, reason = Grouping(basis, table) if basis else None, ASKED
    if people is None or people.sizes.max(initial=0) < 2:
        return Entity(count=len(table[0].codes), reason=reason)
    found = Entity(columns=[clue.name for clue in people.basis], count=len(people), reason=reason)
    do_return = entity is not None or _have_histories(people) or _return_by_key(people)
    if do_return and combined(table).max() >= len(people):
        found.has_histories = True
        found.nested = [key.basis[0].name for key in _nested(people, keys)]
        found.time = find_time(people) if time is None else time
    return found


def _have_histories(people: Grouping) -> bool:
    return bool((people.sizes > 1).mean() >= RETURNING or len(people) <= MOSTLY * people.sizes.sum())


def _return_by_key(people: Grouping) -> bool:
    """Whether enough people come back with the same key and facts, in rows that are no mere duplicates."""
    has_key = people.group >= 0
    distinct_rows = np.unique(combined(people.table)[has_key], return_index=True)[1]
    returning = (np.bincount(people.group[has_key][distinct_rows]) > 1).sum()
    return (
        len(people.basis) == 1 and bool(people.facts) and returning >= max(MIN_PEOPLE, RETURNING_BY_KEY * len(people))
    )


def _seeds(table: Sequence[Clue]) -> list[Clue]:
    """The columns that are likeliest to be keys."""
    usable = [clue for clue in table if clue.distinct > 1 and (clue.distinct < clue.filled or clue.hint == "person")]
    usable.sort(key=lambda clue: (clue.hint != "person", not clue.is_code, -clue.distinct))
    return usable[: int(np.clip(SEARCH_CELLS / len(table[0].codes), MIN_SEEDS, MAX_SEEDS))]


def _candidates(keys: list[Grouping], table: Sequence[Clue]) -> Iterator[tuple[Grouping, str]]:
    """Each way to tell people apart that the table bears out, with the reason."""
    things = [key for key in keys if key.basis[0].hint in ("thing", "time", "calendar")]

    def is_thing(grouping: Grouping) -> bool:
        """It goes nearly one for one with a thing. A person may with a postcode, but has a date of their own too."""
        columns = grouping.basis + grouping.fixed
        has_own_date = any(fact.hint == "date" and fact.distinct > len(grouping) / 2 for fact in grouping.facts)
        same = [each.basis[0] for each in things if len(each) >= MOSTLY * len(grouping) and each.basis[0] in columns]
        is_same = any(clue in grouping.basis or not has_own_date for clue in same)
        return not _fixes_sex(grouping) and (is_same or any(map(grouping.varies, _hinted(table, "sex"))))

    for key in keys:
        if _is_named(key):
            yield key, "its header or its values name people"
        elif (reason := _shows_people(key)) and not is_thing(key):
            yield key, reason
    if len(parts := _hinted(table, "name part")) > 1 and len(names := Grouping(parts, table)) >= MIN_PEOPLE:
        yield names, "together they are a name"

    finest = sorted((key for key in keys if key.sizes.max() > 1), key=len)[::-1][:GROWN_SEEDS]
    for steps in [*map(_grown, finest), [Grouping(table, table)]]:
        grouping = next(filter(_repeats_beyond_chance, steps), None)
        if grouping and not (_have_histories(grouping) and is_thing(grouping)):
            alike = [clue for clue, each in grouping.agreement.items() if each.kappa >= MOSTLY]
            facts = [clue for clue in alike if clue in grouping.fixed or _fixes_without(grouping, alike, clue)]
            yield Grouping(grouping.basis + facts, table), "rows agree on them more than chance would have it"


def _fixes_without(grouping: Grouping, alike: list[Clue], clue: Clue) -> bool:
    """Whether a column is fixed once the other likely facts have parted the people who only looked alike."""
    others = [each for each in alike[:MAX_BASIS] if each is not clue]
    return clue in Grouping(grouping.basis + others, [clue]).fixed


def _choose(candidates: list[tuple[Grouping, str]]) -> tuple[Grouping | None, str]:
    """One notion of person for the table."""
    keys = [key for key, _ in candidates]
    named = [key for key in keys if _is_named(key)]

    def is_shared(key: Grouping) -> bool:
        """By people whom something finer names, as a department is."""
        is_personal = _fixes_sex(key) or (_is_named(key) and any(fact.hint == "date" for fact in key.facts))
        return any(each.lies_within(key) and (_fixes_sex(each) or not is_personal) for each in named)

    def is_event(key: Grouping) -> bool:
        """Of a person with a better claim, as an invoice is of a named customer."""
        owners = named if len(key.basis) == 1 else [each for each in keys if len(each.basis) == 1]
        owners = [each for each in owners if key.lies_within(each) and not is_shared(each)]
        return any(_fixes_sex(each) or not _fixes_sex(key) for each in owners)

    def rank(key: Grouping) -> tuple[bool, int, bool, int]:
        inherited = {clue for each in keys if key.lies_within(each) for clue in each.basis + each.fixed}
        own = set(key.basis + key.facts) - inherited
        is_sexed = any(clue.hint == "sex" for clue in own)
        return is_sexed, len(own) + 2 * _is_named(key), len(key.basis) == 1 and key.basis[0].is_code, -len(key.basis)

    left = [each for each in candidates if not is_shared(each[0]) and not is_event(each[0])]
    if not left:
        return None, "nothing shows that rows share a person"
    key, reason = max(left, key=lambda each: rank(each[0]))
    return _as_column(key, keys), reason


def _as_column(people: Grouping, keys: list[Grouping]) -> Grouping:
    """The people's own key, if they were found by something that they all but tell apart, such as a birth date."""
    if len(people.basis) == 1 and people.basis[0].is_code:
        return people
    columns = people.basis + people.fixed
    alike = [key for key in keys if len(key.basis) == 1 and key.basis[0] in columns and len(key) >= 0.9 * len(people)]
    alike = [key for key in alike if key.basis[0].is_code or _is_named(key)]
    return max(alike, key=lambda key: (len(key), key.basis[0].is_code, _is_named(key)), default=people)


def _nested(people: Grouping, keys: list[Grouping]) -> list[Grouping]:
    """The keys of what people have several of and that has several rows itself, such as invoices, coarsest first."""
    chain = [people]
    for key in sorted(keys, key=len):
        [clue] = key.basis
        repeats = len(key) <= 0.8 * clue.filled and len(key) >= MIN_PEOPLE
        if clue.is_code and clue.hint in (None, "identifier") and repeats and key.lies_within(chain[-1]):
            chain.append(key)
    return chain[1:]


def _is_named(key: Grouping) -> bool:
    """A few names with nothing of their own, such as each patient's doctor, are a category."""
    if len(key.basis) > 1:
        return all(clue.hint == "name part" for clue in key.basis)
    [clue] = key.basis
    if clue.hint != "person" or clue.filled < 0.2 * len(clue.codes):
        return False
    if (
        _is_numerous(key)
        or (len(key) >= MANY and key.sizes.max() < 0.2 * clue.filled)
        or _fixes_sex(key)
        or len(key.facts) > 1
    ):
        return True
    is_mixed = any(map(key.varies, _hinted(key.table, "sex")))
    return clue.is_code and (len(key) >= MIN_PEOPLE or not is_mixed)


def _shows_people(key: Grouping) -> str | None:
    """Why one column that does not name people tells them apart all the same."""
    [clue], many_valued = key.basis, [fact for fact in key.facts if fact.distinct > len(key) / 2]
    if clue.hint in ("thing", "sex", "name part", "time", "calendar") or clue.filled < 0.2 * len(clue.codes):
        return None
    is_own = clue.is_code or any(each.hint == "date" for each in [clue, *many_valued])
    if _fixes_sex(key) and sum(not fact.is_code for fact in many_valued) > 1 and len(key) > 3 and is_own:
        return "it repeats and fixes other columns"
    is_labelled = any(each.hint == "label" for each in [clue, *many_valued])
    is_few = len(key) < MIN_PEOPLE and not _are_telling_tokens(key)
    if is_few or (is_labelled and not any(fact.is_quantity for fact in many_valued)):
        return None
    if clue.hint == "identifier" and (len(key) > 2 * MIN_PEOPLE or clue.is_opaque):
        return "it is an identifier that repeats"
    if clue.is_code and is_panel(key):
        return "it has one row at each time"
    if clue.is_quantity and not clue.is_code:  # a salary or a birth date; most measures repeat by chance
        is_personal = clue.hint == "date" or _fixes_sex(key)
        is_key = is_personal and len(key.facts) > 1 and (key.sizes > 1).mean() >= MOSTLY and len(key) >= MANY
    elif clue.is_code:
        is_personal = _fixes_sex(key) or any(fact.hint in ("date", "person", "contact") for fact in many_valued)
        is_key = bool(key.facts) and (is_personal or clue.hint == "identifier" or _is_numerous(key))
    else:
        is_key = bool(key.facts) and _is_numerous(key) and (clue.hint == "contact" or (key.sizes > 1).mean() >= 0.5)
    return "it repeats and fixes other columns" if is_key else None


def _are_telling_tokens(key: Grouping) -> bool:
    """Random tokens that much else goes with are somebody's, unlike those of the arms of a trial."""
    [clue] = key.basis
    return clue.hint == "identifier" and clue.is_opaque and any(each.kappa > 0.5 for each in key.agreement.values())


def _is_numerous(key: Grouping) -> bool:
    """People outnumber the rows of the one that a typical row belongs to, unless a few of them have most rows.
    Categories do not.
    """
    if len(key) >= max(MIN_PEOPLE, np.square(key.sizes).sum() / key.sizes.sum()):
        return True
    has_own_values = len(key.basis) > 1 or any(fact.distinct > len(key) / 2 for fact in key.facts)
    is_uneven = has_own_values and len(key) >= max(MANY, 8 * np.median(key.sizes))
    return is_uneven or (key.basis[0].is_code and len(key) >= SURELY_MANY)


def _grown(grouping: Grouping) -> Iterator[Grouping]:
    """Ever finer groupings, each with the column that the twins of the last agree on most."""
    for _ in range(MAX_BASIS):
        yield grouping
        open_columns = {clue: each.kappa for clue, each in grouping.agreement.items() if 0 < each.kappa < FIXED}
        if not open_columns:
            return
        grouping = Grouping([*grouping.basis, max(open_columns, key=open_columns.__getitem__)], grouping.table)


def _repeats_beyond_chance(grouping: Grouping) -> bool:
    """Chance brings at least as many near misses as repeats: groups that differ in just one column. People do not."""
    repeats, is_whole_row = (grouping.sizes > 1).sum(), len(grouping.basis) == len(grouping.table)
    if not repeats:
        return False
    is_personal = _fixes_sex(grouping) or any(clue.hint == "date" for clue in grouping.basis + grouping.facts)
    is_many = len(grouping) >= MANY and _is_numerous(grouping)
    if not (is_many or is_whole_row or (is_personal and len(grouping) >= MIN_PEOPLE)):
        return False
    if _are_few_flags(grouping):
        return False
    columns: list[Clue] = []
    for clue in sorted(grouping.basis + grouping.facts, key=lambda clue: -clue.distinct)[: 4 * MAX_BASIS]:
        if clue.distinct > 1 and not grouping.follows(clue, columns[:MAX_BASIS]):
            columns.append(clue)
    groups = [Clue(clue.name, clue.codes[grouping.firsts]) for clue in columns]
    if len(groups) < 2 or _are_typical(groups, grouping.sizes):
        return False
    without_one = ([each for each in groups if each is not left_out] for left_out in groups[:MAX_BASIS])
    return all(len(grouping) - len(np.unique(combined(rest))) <= NEAR_MISSES * repeats for rest in without_one)


def _are_few_flags(grouping: Grouping) -> bool:
    """Flags that are seldom set, as those of a one-hot group are, would agree about as often if they were shuffled."""
    flags = grouping.basis + grouping.facts
    if any(clue.distinct > 2 for clue in flags):
        return False
    by_chance = np.prod([chance_agreement(clue.codes) for clue in flags])
    return bool(by_chance >= NEAR_MISSES * np.square(grouping.sizes / grouping.sizes.sum()).sum())


def _are_typical(groups: Sequence[Clue], sizes: np.ndarray) -> bool:
    """Chance repeats the rows with the commonest values. How often a person comes back has little to do with theirs."""
    if min((sizes > 1).sum(), (sizes == 1).sum()) < MIN_PEOPLE:
        return False
    commonness = np.sum([np.log(np.bincount(clue.codes + 1)[clue.codes + 1]) for clue in groups], 0)
    lead = np.average(commonness, weights=np.log(sizes)) - commonness[sizes == 1].mean()
    return bool(lead > TYPICAL * commonness.std())


def _fixes_sex(grouping: Grouping) -> bool:
    if grouping.sizes.max() == 1:
        return False
    return any(clue.hint == "sex" for clue in grouping.basis[1:] + grouping.facts)


def _hinted(table: Sequence[Clue], hint: str) -> list[Clue]:
    return [clue for clue in table if clue.hint == hint]
