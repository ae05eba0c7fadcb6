"""Personal values are recognised in any language, and invented ones agree with each other and belong to nobody."""

import ipaddress
import re

import numpy as np
import pandas as pd
import phonenumbers
import pytest
from faker import Faker
from invention import draw, fitted, observed, redrawn
from stdnum import iban, luhn

from rowmint.columns.identifier import Identifier
from rowmint.columns.lexicon import fold, known_names
from rowmint.columns.personal import Personal
from rowmint.columns.personal.persona import People, name_lists, usable_locales
from rowmint.columns.personal.recognition import recognise
from rowmint.columns.personal.schemes import SCHEMES, alphabets
from rowmint.migration.format_1_invented import upgrade_invented


def made_up(what, locale="en_US", count=150, seed=0):
    faker = Faker(locale)
    faker.seed_instance(seed)
    return pd.Series([str(getattr(faker, what)()) for _ in range(count)], name="x")


def invented(real, rows=2000):
    return draw(fitted(real.to_frame("x"), x=Personal)["x"].once_each(), rows)


@pytest.mark.parametrize(
    ("what", "locale", "found", "reveals"),
    [
        *(
            ("name", each, "name", "person")
            for each in ["en_US", "hu_HU", "ru_RU", "ar_AA", "hi_IN", "zh_CN", "ja_JP", "ko_KR"]
        ),
        *(("first_name", each, "first name", "name part") for each in ("en_US", "el_GR")),
        *(("last_name", each, "last name", "name part") for each in ("de_DE", "pl_PL")),
        *(
            ("street_address", each, "street address", "contact")
            for each in ["en_US", "fr_FR", "nl_NL", "cs_CZ", "zh_CN"]
        ),
        *(("phone_number", each, "phone number", "contact") for each in ("en_US", "de_DE", "pt_BR", "zh_CN")),
        *(("license_plate", each, "licence plate", "contact") for each in ("en_US", "de_DE", "fr_FR")),
        *(
            ("ssn", each, "personal number", "person")
            for each in ["en_US", "en_GB", "it_IT", "pl_PL", "pt_BR", "nl_NL", "zh_CN"]
        ),
        ("nif", "es_ES", "personal number", "person"),
        ("user_name", "en_US", "user name", "person"),
        ("credit_card_number", "en_US", "card number", "person"),
        ("iban", "de_DE", "IBAN", "person"),
        ("ipv4", "en_US", "IP address", "contact"),
        ("ipv6", "en_US", "IP address", "contact"),
        ("mac_address", "en_US", "MAC address", "contact"),
    ],
)
def test_personal_values_show_without_a_header_and_are_invented_once_each(what, locale, found, reveals):
    real = made_up(what, locale).repeat(4)
    assert recognise(observed(real)).what == found
    assert Personal.reveals(observed(real)) == reveals
    assert reveals == "name part" or invented(real, 3000).is_unique


@pytest.mark.parametrize("what", ["city", "country", "job", "company", "color_name", "postcode", "ean13", "isbn10"])
@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR", "zh_CN"])
def test_places_firms_and_things_are_not_people(what, locale):
    assert recognise(observed(made_up(what, locale))) is None
    assert recognise(observed(made_up(what, locale).rename("name"))) is None


@pytest.mark.parametrize("digits", range(8, 19))
def test_random_numbers_pass_no_check(digits):
    numbers = np.random.default_rng(digits).integers(10 ** (digits - 1), 10**digits, 60)
    assert recognise(observed(pd.Series(numbers, name="x"))) is None


@pytest.mark.parametrize("name", SCHEMES)
def test_every_scheme_gives_valid_numbers(name):
    scheme, rng = SCHEMES[name], np.random.default_rng(0)
    bodies = map("".join, zip(*(rng.choice(list(alphabet), 120) for alphabet in alphabets(scheme.mask))))
    real = pd.Series([body + scheme.check_digits(body) for body in bodies])
    assert real.map(scheme.accepts).all()
    fake = invented(real, 100).astype(str).str.zfill(len(real[0]))
    assert fake.map(scheme.accepts).all() and not fake.isin(real).any()


@pytest.mark.parametrize("dtype", ["str", "int64", "float64"])
def test_cards_are_valid_test_numbers_of_the_same_network(dtype):
    bodies = np.random.default_rng(0).integers(4 * 10**14, 5 * 10**14, 100).astype(str)
    real = pd.Series([body + luhn.calc_check_digit(body) for body in bodies]).astype(dtype)
    fake = invented(real).astype(str)
    assert fake.str.fullmatch(r"400000\d{10}").all() and fake.map(luhn.is_valid).all()


@pytest.mark.parametrize("locale", ["de_DE", "en_GB", "fr_FR", "es_ES", "nl_BE", "no_NO"])
def test_accounts_keep_their_country_and_grouping(locale):
    real = made_up("iban", locale).map(iban.format)
    fake = invented(real, 200)
    assert set(fake.str[:2]) == {real[0][:2]} and (fake.map(iban.format) == fake).all()
    assert fake.map(lambda number: iban.is_valid(number, check_country=locale != "nl_BE")).all()


def test_social_security_numbers_are_never_issued_and_never_real():
    real = pd.concat([made_up("ssn"), invented(made_up("ssn"), 100)])
    fake = invented(real, 20_000)
    assert fake.str.fullmatch(r"9\d\d-[0-4]\d-\d{4}").all() and not fake.isin(real).any()


def test_american_phones_are_fictional_and_then_impossible():
    fake = invented(pd.Series([f"(617) 495-{at:04}" for at in range(200)]), 80_000)
    assert fake.is_unique and fake[:70_000].str.fullmatch(r"\([2-9]\d\d\) 555-01\d\d").all()
    assert fake.str.fullmatch(r"\(\d{3}\) (555-01\d\d|[01]\d\d-\d{4})").all()


@pytest.mark.parametrize(
    ("mask", "region"),
    [("+34 6## ## ## ##", "ES"), ("+49 171 #######", "DE"), ("+55 11 9####-####", "BR"), ("+91 98### #####", "IN")],
)
def test_other_phones_keep_their_form_and_are_in_no_plan(mask, region):
    rng = np.random.default_rng(0)
    fake = invented(pd.Series([re.sub("#", lambda _: str(rng.integers(10)), mask) for _ in range(100)]), 300)
    assert fake.str.fullmatch(re.escape(mask[:4]) + re.sub(r"[\d#]", r"\\d", mask[4:])).all()
    assert not any(phonenumbers.is_valid_number(phonenumbers.parse(each, region)) for each in fake)


def test_a_few_phones_of_many_countries_become_fictional_phones():
    real = pd.Series(["+1 650 219 4782", "+33 1 47 23 44 04", "+81 33 224 5000", "+61 2 9264 2451", "+44 20 7877 2041"])
    assert invented(real, 20).str.fullmatch(r"\+1 \d{3}55501\d\d").all()


def test_identifiers_in_turn_that_start_with_an_area_code_are_no_phones():
    numbers = 3_234_700_000 + np.random.default_rng(0).choice(10**6, 100, replace=False)
    assert not recognise(observed(pd.Series(np.sort(numbers), name="RespondentID")))
    for values, header in [(np.sort(numbers), "x"), (numbers, "caller_id"), (np.sort(numbers).repeat(9), "caller_id")]:
        assert recognise(observed(pd.Series(values, name=header))).what == "phone number"


def test_international_numbers_held_as_integers_are_phones():
    real = pd.Series(491_710_000_000 + np.random.default_rng(0).integers(10**7, size=100), name="x")
    assert recognise(observed(real)).what == "phone number"
    assert invented(real).astype(str).str.fullmatch(r"491\d{9}").all()


@pytest.mark.parametrize("what", ["ipv4_public", "ipv6"])
def test_ip_addresses_are_reserved(what):
    assert not any(ipaddress.ip_address(each).is_global for each in invented(made_up(what)))


@pytest.mark.parametrize("what", ["email", "user_name"])
def test_a_handle_is_never_real_even_if_the_real_ones_were_invented(what):
    real = invented(made_up(what), 300)
    assert not invented(real, 5000).isin(real).any()


def staff(locale, sexes, count=300):
    female = np.random.default_rng(0).random(count) < 0.5
    first = made_up("first_name_female", locale, count).where(female, made_up("first_name_male", locale, count))
    table = pd.DataFrame({"a": first, "b": made_up("last_name", locale, count, seed=1)})
    table["c"] = table.b + ", " + table.a
    table["d"] = (table.a + "." + table.b).map(fold) + "@corp.io"
    return table.assign(
        e=made_up("building_number", count=count) + " " + table.b[::-1].to_numpy() + " Road", s=np.where(female, *sexes)
    )


@pytest.mark.parametrize(("locale", "sexes"), [("en_US", ("F", "M")), ("de_DE", (2, 1)), ("it_IT", ("donna", "uomo"))])
@pytest.mark.parametrize("rows_each", [1, 3])
def test_a_person_agrees_with_themselves(locale, sexes, rows_each):
    real = staff(locale, sexes)
    person = real.index.repeat(rows_each).to_numpy()
    columns = fitted(real.loc[person].reset_index(drop=True), person, **dict.fromkeys("abcde", Personal))
    said = pd.Series(np.resize(sexes, 3000))
    fake = pd.DataFrame({name: draw(each.once_each(), 3000, row={"s": said}) for name, each in columns.items()})
    assert (fake.c == fake.b + ", " + fake.a).all() and fake.c.is_unique and fake.d.is_unique
    plain = fake[(fake.a + fake.b).map(str.isascii)]
    assert (plain.d == (plain.a + "." + plain.b).str.lower() + "@example.com").all()
    assert not any(last in address for last, address in zip(fake.b, fake.e))
    known = known_names(locale)
    assert fake.a[::2].map(fold).isin(known.female).all() and fake.a[1::2].map(fold).isin(known.male).all()


def test_a_value_depends_only_on_its_holder():
    for column in fitted(staff("en_US", "FM"), **dict.fromkeys("abcde", Personal)).values():
        assert draw(column, 500)[200:].tolist() == draw(column, 300, start=200).tolist()


def test_two_people_in_a_row_stay_two():
    real = pd.DataFrame({"buyer": made_up("name"), "seller": made_up("name", seed=1)})
    buyer, seller = (draw(each, 500) for each in fitted(real, buyer=Personal, seller=Personal).values())
    assert not (buyer == seller).any()


def test_a_repeating_key_keeps_one_first_name():
    host = np.random.default_rng(0).zipf(1.6, 1000) % 300
    real = pd.DataFrame({"id": host + 5000, "name": made_up("first_name", count=300).to_numpy()[host]})
    fake = pd.DataFrame({name: draw(each, 1000) for name, each in fitted(real, id=Identifier, name=Personal).items()})
    assert fake.groupby("id").name.nunique().max() == 1


@pytest.mark.parametrize("arrange", [np.sort, np.copy])
def test_repeated_names_follow_one_another_only_if_the_real_ones_do(arrange):
    host = arrange(np.random.default_rng(0).integers(100, size=600))
    real = pd.DataFrame({"name": made_up("name").to_numpy()[host], "email": made_up("email").to_numpy()[host]})
    fake = pd.DataFrame({name: draw(each, 600) for name, each in fitted(real, name=Personal, email=Personal).items()})
    adjacent = [(each.name == each.name.shift()).mean() for each in (real, fake)]
    assert adjacent[1] == pytest.approx(adjacent[0], abs=0.03)
    assert fake.name.nunique() == len(fake.drop_duplicates()) == pytest.approx(100, abs=5)


@pytest.mark.parametrize("locale", usable_locales())
def test_every_locale_has_names_that_stay_unique_when_its_pairs_run_out(locale):
    firsts, lasts = (names.written.shape[1] for names in name_lists(locale))
    holders = np.unique(np.linspace(0, 50 * firsts * lasts, 3000).astype(int))
    people = People(locale, holders, holders % 2, key=3)
    assert pd.Series(people.first("latin") + " " + people.last("latin")).is_unique


@pytest.mark.parametrize(
    ("form", "locale", "pattern"),
    [
        ("{name}straat {number}, 9000 Gent", "nl_NL", r"\w+straat \d+, 9000 Gent"),
        ("{number}, rue de {name}", "fr_FR", r"\d+, rue de \w+"),
        ("{name}weg {number}\n{number:05} {name}dorf", "de_DE", r"\w+weg \d+\n\d{5} \D+"),
        ("{number} {name} Rd, Durham, NC 27{number:03}", "en_US", r"\d+ \w+ Rd, Durham, NC \d{5}"),
    ],
)
def test_addresses_keep_their_country_s_form(form, locale, pattern):
    names = made_up("last_name", locale).str.replace(r"\W", "", regex=True)
    real = pd.Series([form.format(name=name, number=at + 1) for at, name in enumerate(names)])
    assert all(re.fullmatch(pattern, each) for each in invented(real))


def test_an_address_repeats_its_row_s_town_state_and_postcode():
    towns = pd.DataFrame(
        {"city": ["Durham", "Cary", "Salem"], "state": ["NC", "NC", "OR"], "zip": [27701, 27511, 97301]}
    )
    real = towns.sample(150, replace=True, random_state=0, ignore_index=True)

    def ending(table):
        return ", " + table.city + ", " + table.state + " " + table.zip.astype(str)

    _, fake = redrawn(
        real.assign(home=made_up("building_number") + " " + made_up("last_name") + " Road" + ending(real))
    )
    assert (fake.home.str.replace(r"^\d+ \w+ Road", "", regex=True) == ending(fake)).all()


def test_an_invented_town_has_one_state_and_one_of_its_zip_codes():
    fake = invented(made_up("address", count=600)).str.extract(r"\n(.+), ([A-Z]{2}) (\d{5})$").dropna()
    assert len(fake) > 1500 and (fake.groupby(0).nunique() == 1).all(axis=None)
    assert fake[2][fake[1] == "TX"].str.startswith("7").all()


def test_a_town_in_which_few_people_live_is_not_stored():
    person = np.r_[[0] * 30, np.arange(1, 121)]
    towns = np.where(person == 0, "Wombatville", "Durham")
    real = made_up("building_number") + " " + made_up("last_name") + " Road, " + towns
    assert "Wombat" in fitted(real.to_frame("x"), x=Personal)["x"].model_dump_json()
    assert "Wombat" not in fitted(real.to_frame("x"), person, x=Personal)["x"].model_dump_json()


@pytest.mark.parametrize(
    ("what", "pattern", "written"),
    [
        ("name, last first", None, r"\w+, \w+"),
        ("user name", None, r"[a-z]+_[a-z]+\d+"),
        ("IP address", None, r"10(\.\d+){3}"),
        ("street address", None, r"\d+ \w+ \w+"),
        ("phone number", {"type": "template", "layouts": [["5", "-", *["0123456789"] * 4]], "slots": [0]}, r"5-\d{4}"),
    ],
)
def test_personal_columns_of_format_1_keep_their_form(what, pattern, written):
    old = {"kind": "personal", "name": "x", "form": {"type": "text", "dtype": "str"}, "has_missing": False}
    old |= {"repeats": [[1, 50]], "what": what, "case": None, "pattern": pattern}
    upgrade_invented(old)
    fake = draw(Personal.model_validate(old), 500)
    assert fake.is_unique and fake.str.fullmatch(written).all()


@pytest.mark.parametrize("header", ["x", "nameLast"])
def test_surnames_with_a_long_tail_that_no_list_knows(header):
    rng = np.random.default_rng(0)
    tail = ["".join(letters).title() for letters in rng.choice(list("aeioubdklmnrst"), (900, 8))]
    surnames = pd.concat([made_up("last_name", count=1000), pd.Series(tail)], ignore_index=True)
    assert recognise(observed(surnames.rename(header))).what == "last name"


def test_a_header_may_name_the_part_after_the_name():
    unknown = pd.Series(["Aardsma", "Zuvella", "Yastrzemski", "Kluszewski"], name="name_family")
    assert recognise(observed(unknown)).what == "last name"
