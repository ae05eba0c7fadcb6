"""Whether the verdicts on a database raise a false alarm, and whether they see a planted fault.

    python benchmarks/database_verdicts.py DATABASE... [--seeds 1] [--trials NAME,...]

The people are split into learnt ones (40%), a holdout (20%) and a second real sample (40%). All three have the tables
that people share. The personal columns of those, such as the staff's names, are declared public.
"""

import argparse

import numpy as np

import rowmint
from rowmint.database import find_structure
from rowmint.plan import Plan
from rowmint.sources.tables import read_database


def split(frames, structure, links, rng):
    """Numbers past the people's are of rows that are nobody's, which every part gets."""
    place = np.append(rng.permutation(structure.people) / structure.people, np.nan)
    places = {name: place[np.minimum(person, structure.people)] for name, person in links.person.items()}
    return [
        {name: frame[~(places[name] < low) & ~(places[name] >= high)] for name, frame in frames.items()}
        for low, high in ((0, 0.4), (0.4, 0.6), (0.6, 1))
    ]


def shuffled(frames, structure, rng):
    """Each row of the people's own children goes to another owner. Every owner keeps the same number."""
    frames = dict(frames)
    for name, table in structure.tables.items():
        if table.role == "child" and structure.tables[table.owner.parent].role == "people":
            order = rng.permutation(len(frames[name]))
            frames[name] = frames[name].assign(
                **{each: frames[name][each].array[order] for each in table.owner.columns}
            )
    return frames


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--trials", type=lambda text: text.split(","))
    arguments = parser.parse_args()
    for place in arguments.databases:
        database = read_database(place)
        structure, links = find_structure(database, Plan())
        frames = {name: source.whole() for name, source in database.tables.items()}
        others = [each for each in structure.tables.values() if each.role == "other" and not each.is_personal]
        choices = {
            "entity": structure.describe()["people"]["tables"],
            "foreign_keys": [str(link) for link in structure.links],
            "keep": [f"{table.name}.{name}" for table in others if table.shows_people for name in table.kinds],
        }
        for seed in range(arguments.seeds):
            rng = np.random.default_rng(seed)
            real, holdout, second = split(frames, structure, links, rng)
            trials = {"second sample": second, "rows shuffled": shuffled(second, structure, rng), "people copied": real}
            for trial in arguments.trials or trials:
                found = rowmint.evaluate(real, trials[trial], holdout=holdout, **choices)
                print(f"{place}, seed {seed}, {trial}:\n{found}", flush=True)


if __name__ == "__main__":
    main()
