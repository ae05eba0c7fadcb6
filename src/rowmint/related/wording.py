"""The exact relations between neighbouring rows, in words."""

import numpy as np

from rowmint.columns import Draw
from rowmint.related.course import Course
from rowmint.related.patterns import Ending
from rowmint.related.variables import Coding
from rowmint.rules.wording import literal
from rowmint.schema import Schema


def relations_of(course: Course, schema: Schema, owner: str) -> list[str]:
    """`owner` is what to call the unit that the rows hang from. Nothing is said that another line implies."""
    patterns, variables = course.patterns, course.variables
    exact = {
        at: anchor.text(at, variables)
        for at, anchor in enumerate(course.later_anchors, course.own)
        if anchor and anchor.is_relation and (variables[at].unit == "number" or not anchor.exact)
    }
    paced = {pace.variable: pace.text(variables) for pace in patterns.paces}
    said = {*exact, *paced, *(ending.variable for ending in patterns.endings), *course.time[:-1]}
    lines = list((paced | exact).values())
    lines += [trend.text(variables) for trend in patterns.trends if trend.variable not in said]
    lines += [text for span in patterns.spans for text in span.texts(variables)]
    lines += [_ending(ending, Coding(schema, variables)) for ending in patterns.endings]
    for key in patterns.keys:
        names = dict.fromkeys(variables[at].text for at in key)
        lines.append(f"no two rows of one {owner} share {' and '.join(names)}")
    return lines


def _ending(ending: Ending, coding: Coding) -> str:
    variable, cells = coding.variables[ending.variable], np.zeros((len(ending.values), len(coding.variables)))
    assert variable.column is not None
    cells[:, ending.variable], column = ending.values, coding.schema.by_name[variable.column]
    values = coding.decode([column.name], cells, Draw(np.random.default_rng(0)))[column.name]
    words = "filled" if column.invented else " or ".join(literal(each, column) for each in values.tolist())
    return f"no row follows one where {variable.text} is {words}"
