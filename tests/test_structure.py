"""Keys, links, roles and people, from what a database declares or from its tables alone; and the plan file."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from databases import copy, frames_of, run

import rowmint
from rowmint import RowmintError
from rowmint.database import NO_ROW, Structure, find_structure
from rowmint.plan import Plan
from rowmint.sources.databases.writing import write_database
from rowmint.sources.tables import read_database


def structure_of(data, **choices):
    return find_structure(read_database(data), Plan.of(**choices))[0]


def links_of(data, **choices):
    return {str(link) for link in structure_of(data, **choices).links}


def table(**columns):
    return pd.DataFrame(columns)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def clinic(rng):
    """Patients and their visits, under names that leave one link in doubt."""
    return {
        "patients": table(id=range(1, 101), age=rng.integers(1, 90, 100)),
        "wards": table(id=range(1, 7), beds=rng.integers(5, 30, 6)),
        "visits": table(
            id=range(1, 401), patient_id=rng.integers(1, 101, 400), sent_to=rng.integers(1, 7, 400), pain=3
        ),
    }


def test_the_shop_s_roles_order_and_agreement(shop):
    structure = structure_of(shop)
    assert {name: (each.role, each.owner and each.owner.parent) for name, each in structure.tables.items()} == {
        "category": ("list", None),
        "product": ("list", None),
        "customer": ("people", None),
        "order": ("child", "customer"),
        "order_line": ("child", "order"),
        "payment": ("child", "order"),
    }
    order = list(structure.tables)
    late = [link for link in structure.links if order.index(link.parent) >= order.index(link.table)]
    assert late == structure.late_links == structure.links_from("customer")
    assert late[0].is_optional
    assert [*map(str, structure.agreements)] == [
        "payment: customer_id leads to the same customer as order_id > customer_id"
    ]
    assert Structure.model_validate_json(structure.model_dump_json()) == structure


@pytest.mark.parametrize("kind", ["frames", "folder", "book.xlsx"])
def test_what_was_declared_is_found_again(shop, tmp_path, kind):
    data = frames_of(shop) if kind == "frames" else tmp_path / kind
    if kind != "frames":
        copy(shop, data)
    found, declared = structure_of(data), structure_of(shop)
    assert {*map(str, found.links)} == {*map(str, declared.links)}
    assert not found.questions
    for name, each in declared.tables.items():
        assert (found.tables[name].key, found.tables[name].role) == (each.key, each.role)
    write_database(frames_of(data).items(), tmp_path / "out.sqlite", found.declared_in(read_database(data).catalog))
    assert {link.origin for link in structure_of(tmp_path / "out.sqlite").links} == {"declared"}


def test_each_row_has_its_customer_as_its_person(shop):
    person, frames = find_structure(read_database(shop), Plan())[1].person, frames_of(shop)
    of_customer = pd.Series(person["customer"], frames["customer"].id)
    of_order = frames["order"].set_index("id").customer_id.map(of_customer)
    assert list(person["order_line"]) == list(frames["order_line"].order_id.map(of_order))
    assert of_customer.is_unique
    assert not set(person["product"]) & set(of_customer)


def test_a_doubtful_link_is_asked_about_and_settled(clinic):
    [question] = structure_of(clinic).questions
    assert str(question.options[0]) == "visits.sent_to=wards.id"
    assert links_of(clinic) == {"visits.patient_id=patients.id"}
    assert "visits.sent_to=wards.id" in links_of(clinic, foreign_keys="visits.sent_to=wards")
    refused = structure_of(clinic, foreign_keys=["visits.sent_to=none", "visits.patient_id=none"])
    assert not refused.questions + refused.links


@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [
        ("Companies", "Id", "CompanyId"),
        ("tbl_addresses", "id", "billing_address_id"),
        ("warehouses", "id", "warehouse"),
        ("customers", "number", "cust_no"),
        ("Kunden", "KundenNr", "KundenNr"),
        ("movies", "movieid", "movieid"),
        ("statuses", "id", "fk_status"),
    ],
)
def test_ways_of_naming_a_link(rng, parent, key, column):
    tables = {
        parent: table(**{key: range(1, 41)}, size=rng.normal(size=40)),
        "decoy": table(id=range(1, 61), size=rng.normal(size=60)),
        "events": table(**{column: rng.integers(1, 21, 200)}, count=rng.integers(1, 21, 200)),
    }
    assert links_of(tables) == {f"events.{column}={parent}.{key}"}


def test_codes_link_by_their_values_alone(rng):
    codes = ["369", *(f"K{each:03}" for each in range(29))]
    tables = {"airports": table(faa=codes, height=rng.normal(size=30)), "flights": table(origin=rng.choice(codes, 99))}
    assert links_of(tables) == {"flights.origin=airports.faa"}
    tables["flights"] = table(origin=rng.choice(codes[:3], 99))
    assert str(structure_of(tables).questions[0]).endswith("--foreign-key flights.origin=airports")


def test_spellings_of_one_value_blanks_and_orphans(tmp_path):
    (tmp_path / "user.csv").write_text("user_id,age\n" + "".join(f"{n},{20 + n}\n" for n in range(20)))
    cells = [*(f"{n}.0" for n in range(20)), "", "NULL", "99"]
    (tmp_path / "post.csv").write_text("post_id,user_id\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    structure, rows = find_structure(read_database(tmp_path), Plan())
    [link] = structure.links
    assert (link.orphans, link.is_optional) == (1, True)
    assert list(rows.parent_rows[link]) == [*range(20), NO_ROW, NO_ROW, NO_ROW]
    assert len(set(rows.person["post"])) == 23


def test_composite_keys_a_key_that_is_a_link_and_an_empty_table(rng):
    seasons = pd.MultiIndex.from_product([range(2000, 2005), list("abcd")], names=["year", "club_id"]).to_frame(False)
    tables = {
        "player": table(player_id=range(60), weight=rng.normal(size=60)),
        "bio": table(player_id=range(0, 60, 2), height=rng.normal(size=30)),
        "season": seasons.assign(rank=1),
        "goals": seasons.sample(300, replace=True, random_state=0).assign(player_id=rng.integers(60, size=300)),
        "bans": table(ban_id=[], player_id=[]),
    }
    structure = structure_of(tables)
    assert {*map(str, structure.links)} == {
        *(f"{name}.player_id=player.player_id" for name in ("bio", "goals", "bans")),
        "goals.year,club_id=season.year,club_id",
    }
    assert structure.tables["bio"].key == ["player_id"]
    assert structure.tables["bio"].owner.is_one_to_one
    assert [structure.tables[name].role for name in tables] == ["people", "child", "list", "child", "child"]


def test_a_self_reference_has_no_loops(rng):
    bosses = pd.array([None, *(rng.integers(1, each + 1) for each in range(1, 200))], "Int64")
    staff = table(id=range(1, 201), reports_to=bosses, desk_no=rng.integers(1, 100, 200))
    assert links_of({"staff": staff}) == {"staff.reports_to=staff.id"}


def test_small_numbers_that_happen_to_make_no_loop_are_only_asked_about(rng):
    tables = {
        "staff": table(id=range(1, 9)),
        "customer": table(id=range(1, 60), rep_id=[3, 4, 3, 5, 3, *rng.integers(3, 6, 54)]),
    }
    structure = structure_of(tables)
    assert not structure.links
    assert str(structure.questions[0].options[0]) == "customer.rep_id=staff.id"


def test_a_cycle_is_cut_at_a_link_that_owns_nothing(rng):
    tables = {
        "address": table(id=range(200), user_id=np.arange(200) // 2),
        "user": table(id=range(100), address_id=np.arange(100) * 2),
    }
    structure = structure_of(tables)
    assert list(structure.tables) == ["user", "address"]
    assert [*map(str, structure.late_links)] == ["user.address_id=address.id"]


@pytest.mark.parametrize(
    ("sharers", "has_emails", "role"), [(5, False, "list"), (4, False, "other"), (5, True, "other")]
)
def test_a_list_is_copied_only_if_it_is_shared_and_impersonal(sharers, has_emails, role):
    """Rows count for nothing: each of a drug's few patients takes it ten times."""
    patients = np.arange(20 * sharers)
    tables = {
        "patient": table(id=patients),
        "drug": table(id=range(20), note=[f"p{n}@example.com" if has_emails else "daily" for n in range(20)]),
        "dose": table(patient_id=patients.repeat(10), drug_id=patients.repeat(10) // sharers),
    }
    assert structure_of(tables).tables["drug"].role == role
    assert structure_of(tables, keep="drug").tables["drug"].role == "list"


@pytest.mark.parametrize(("parent", "rows", "people"), [("concept", 9000, "person"), ("dwelling", 20, "dwelling")])
def test_a_large_vocabulary_is_not_the_people_though_more_hangs_from_it(rng, parent, rows, people):
    link = {f"{parent}_id": rng.integers(min(rows, 20), size=30)}
    tables = {parent: table(id=range(rows)), "person": table(id=range(30), **link)}
    tables |= {name: table(id=range(30), **link) for name in ("meter", "notice", "repair")}
    assert structure_of(tables).describe()["people"]["tables"] == [people]


def test_a_parent_that_one_person_holds_is_that_person_s():
    tables = {"profile": table(id=range(50)), "user": table(id=range(50), profile_id=range(49, -1, -1))}
    structure, rows = find_structure(read_database(tables), Plan())
    assert structure.tables["profile"].is_personal
    assert list(rows.person["profile"]) == list(rows.person["user"][::-1])


def test_a_declared_link_may_have_orphans_and_point_to_a_unique_column(tmp_path):
    run(
        path := tmp_path / "a.db",
        "PRAGMA foreign_keys = OFF",
        "CREATE TABLE p (id INTEGER PRIMARY KEY, tag TEXT UNIQUE)",
        "CREATE TABLE c (x TEXT REFERENCES p (tag), y INT REFERENCES gone (id))",
        "INSERT INTO p VALUES (1, 'a')",
        "INSERT INTO c VALUES ('a', 5), ('b', 5)",
    )
    assert [(str(link), link.orphans) for link in structure_of(path).links] == [("c.x=p.tag", 1)]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"primary_keys": "visits.patient_id"}, "values repeat"),
        ({"primary_keys": "visit.id"}, "Did you mean 'visits'"),
        ({"foreign_keys": "visits.patent_id=patients"}, "Did you mean 'patient_id'"),
        ({"foreign_keys": "visits.sent_to"}, "TABLE.COLUMN=PARENT"),
        ({"foreign_keys": "visits.sent_to=patients.age"}, "whose values repeat"),
        ({"foreign_keys": "visits.sent_to,pain=wards"}, "its key is id"),
        ({"entity": ["patients", "visits"]}, "only one can be the people"),
        ({"keep": "visits"}, "points to 'patients', which is synthesised"),
    ],
)
def test_bad_choices_name_their_cause(clinic, choices, message):
    with pytest.raises(RowmintError, match=message):
        rowmint.inspect(clinic, **choices)


def test_a_database_s_plan_is_written_edited_and_read(clinic, command):
    copy(clinic, "clinic")
    status, shown, _ = command("inspect", "clinic", "--plan", "plan.toml")
    assert status == 0
    assert "100 people, the rows of patients" in shown
    assert "Does visits.sent_to point to wards" in shown
    plan = Path("plan.toml")
    assert tomllib.loads(plan.read_text())["primary_keys"] == ["patients.id", "wards.id", "visits.id"]
    plan.write_text(edited := plan.read_text().replace('# "visits.sent_to=wards.id"', '"visits.sent_to=wards.id"'))
    described = rowmint.inspect("clinic", plan=plan)
    assert {each["name"]: each["role"] for each in described["tables"]} == {
        "patients": "people",
        "wards": "list",
        "visits": "child",
    }
    assert not described["questions"]
    assert plan.read_text() == edited
    assert not rowmint.inspect("clinic", plan=plan, drop=["Wards", "visits.patient_id"])["links"]


def test_a_table_s_plan_gives_the_same_run_and_can_change_it(shop, tmp_path, quick):
    orders, plan = frames_of(shop)["order"].rename(columns={"total": 'Σ "a.b"'}), tmp_path / "plan.toml"
    rowmint.inspect(orders, plan=plan, drop="id", min_holders=3)
    assert tomllib.loads(plan.read_text("utf-8"))["entity"] == ["customer_id"]
    assert quick(orders, plan=plan).sample().equals(quick(orders, drop="id", min_holders=3).sample())
    plan.write_text(plan.read_text("utf-8").replace('# "placed" = "datetime"', '"placed" = "category"'), "utf-8-sig")
    model = quick(orders, plan=plan, min_holders=4, drop='Σ "a.b"')
    plan.unlink()
    model.save(tmp_path / "m.rowmint")
    described = rowmint.load(tmp_path / "m.rowmint").describe()
    assert {each["name"]: each["kind"] for each in described["columns"]} == {
        "customer_id": "identifier",
        "placed": "category",
    }
    assert described["min_holders"] == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("entity = [", "Cannot read the plan"),
        ("dorp = []", "Did you mean 'drop'"),
        ('protect = "no"', "protect: input"),
        (None, "no file"),
    ],
)
def test_a_bad_plan_names_its_fault(people, tmp_path, quick, text, message):
    if text:
        (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(RowmintError, match=message):
        quick(people, plan=tmp_path / "plan.toml")
