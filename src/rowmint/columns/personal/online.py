"""E-mail addresses, user names, URLs and IP addresses."""

import ipaddress
import re
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.keyed_random import hash_below, pick, scramble
from rowmint.columns.lexicon import latin_names
from rowmint.columns.observed import InTable
from rowmint.columns.patterns.vacancy import Stretch, count_through, free_stretches
from rowmint.columns.personal.persona import People
from rowmint.columns.recipes import fill, initials
from rowmint.columns.witnesses import common_variants

DOMAINS = ["example.com", "example.org", "example.net", "mail.example", "mail.invalid"]  # reserved by RFC 2606
# For documentation (RFC 5737), for benchmarks (RFC 2544), and never assigned.
NETWORKS = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15", "240.0.0.0/4"]


class Handle(BaseModel):
    """A person's name in Latin letters, with a number where the name alone would not be unique."""

    type: Literal["handle"] = "handle"
    recipes: list[str]
    numbers: list[Stretch] = [(1, 2**62)]

    @classmethod
    def fit_email(cls, seen: InTable, sample: pd.Series, min_holders: int) -> "Handle":
        names = sample.iloc[:300].str.replace("@.*", "", regex=True)
        learnt = _recipes(names, min_holders)
        recipes = learnt or ["{first}.{last}"]
        usual = max(recipes, key=recipes.count)
        is_bare = names.str.contains(r"\d").mean() < 0.2 and learnt.count(usual) > 0.8 * len(recipes)
        is_unique = re.fullmatch(r"{(first|last)}[._]{(first|last)}", usual)
        recipes = [usual] if is_bare and is_unique else [recipe + "{number}" for recipe in recipes]
        domain = _unused_domain(seen)
        return cls(recipes=[f"{recipe}@{domain}" for recipe in recipes])

    @classmethod
    def fit_user_name(cls, seen: InTable, sample: pd.Series, min_holders: int) -> "Handle":
        """Each ends in a number that no real one ends in."""
        at = "@" if sample.str.startswith("@").mean() > 0.5 else ""
        recipes = _recipes(sample.iloc[:300].str.lstrip("@"), min_holders) or ["{first}_{last}"]
        endings = seen.taken.str.extract(r"[A-Za-z]([1-9][0-9]{0,17})$")[0].dropna()
        numbers = free_stretches(np.unique(endings.astype("int64")), 1, 10, 2**63 - 1)
        return cls(recipes=[at + recipe + "{number}" for recipe in recipes], numbers=numbers)

    @classmethod
    def fit_url(cls, seen: InTable, sample: pd.Series, min_holders: int) -> "Handle":
        starts = common_variants(sample.str.extract(r"^((?:https?://)?(?:www\.)?)")[0], min_holders) or ["https://"]
        domain = _unused_domain(seen)
        return cls(recipes=[start + domain + "/{last}/{number}" for start in starts])

    def values(self, people: People, key: int) -> np.ndarray:
        def part(field: str) -> np.ndarray:
            if field == "number":
                return count_through(self.numbers, people.namesake).astype(str)
            names = people.last("latin") if field == "last" else people.first("latin")
            return initials(names) if field == "initial" else names

        # Holders with the same number have the same recipe, so their last names tell them apart.
        return fill(pick(self.recipes, people.namesake, key), part)


def _recipes(handles: pd.Series, min_holders: int) -> list[str]:
    return common_variants(
        filter(None, map(_recipe, handles.str.lower().str.rstrip("0123456789"))), min_holders, most=16
    )


def _recipe(handle: str) -> str | None:
    firsts, lasts = latin_names()
    if match := re.fullmatch(r"([^\W\d_]+)([._])([^\W\d_]{2,})", handle):
        front, joiner, back = match.groups()
        if front in lasts and back in firsts and not (front in firsts and back in lasts):
            return "{last}" + joiner + "{first}"
        return ("{first}" if len(front) > 1 else "{initial}") + joiner + "{last}"
    for cut in range(len(handle) - 2, 1, -1):
        if handle[:cut] in firsts and handle[cut:] in lasts:
            return "{first}{last}"
        if handle[:cut] in lasts and handle[cut:] in firsts:
            return "{last}{first}"
    return "{initial}{last}" if handle[1:] in lasts else None


def _unused_domain(seen: InTable) -> str:
    used = seen.taken[seen.taken.str.contains("example|invalid", case=False)].str.lower()
    return next((domain for domain in DOMAINS if not used.str.contains(domain, regex=False).any()), "mail.test")


class IpAddress(BaseModel):
    """Version 4 addresses from reserved networks in which no real one lies, and version 6 ones from 2001:db8::/32."""

    type: Literal["ip"] = "ip"
    networks: list[str]
    versions: list[int] = [4]
    subnet: int = 0  # the third group of version 6 addresses, which no real one in that network has

    @classmethod
    def fit(cls, seen: InTable, sample: pd.Series, min_holders: int) -> "IpAddress":
        real = seen.taken[seen.taken.str.fullmatch(r"(?:192|198|203|2[45]\d)(?:\.[0-9]{1,3}){3}")]
        numbers = np.array([np.dot([*map(int, each.split("."))], [2**24, 2**16, 2**8, 1]) for each in real])
        last = ipaddress.ip_network(NETWORKS[-1]).subnets(new_prefix=12)
        networks = [*map(ipaddress.ip_network, NETWORKS[:-1]), *last]
        free = [each for each in networks if not ((numbers >= int(each[0])) & (numbers <= int(each[-1]))).any()]
        subnets = set(seen.taken.str.extract(r"(?i)^2001:0?db8:([0-9a-f]{1,4}):")[0].dropna().map(lambda x: int(x, 16)))
        return cls(
            networks=[str(each) for each in ipaddress.collapse_addresses(free)] or NETWORKS,  # type: ignore[type-var]
            versions=common_variants(np.where(sample.str.contains("::|:.*:"), 6, 4).tolist(), min_holders, most=16)
            or [4],
            subnet=next(each for each in range(0xA000, 0x20000) if each not in subnets) % 0x10000,
        )

    def values(self, people: People, key: int) -> np.ndarray:
        holders = people.holders
        numbers, ranks = np.zeros(len(holders), np.int64), holders
        for network in map(ipaddress.ip_network, self.networks):
            size = network.num_addresses - 2  # without the network's own address and its broadcast address
            numbers = np.where(ranks >= 0, int(network[1]) + scramble(ranks, size, key), numbers)
            ranks = ranks - size

        def part(field: str) -> np.ndarray:
            at = int(field[-1])
            if field.startswith("octet"):
                return (numbers >> 8 * at & 255).astype(str)
            groups = np.array([f"{each:x}" for each in range(0x1000, 0x10000)], object)
            if at < 2:  # these spell the holder
                rounds, place = np.divmod(holders, len(groups))
                return groups[scramble(rounds + hash_below(place, len(groups), key) if at else place, len(groups), key)]
            return pick(groups, holders, key + at)

        version_4 = "{octet3}.{octet2}.{octet1}.{octet0}"
        version_6 = f"2001:db8:{self.subnet:x}:" + ":".join(f"{{group{at}}}" for at in reversed(range(5)))
        return fill(np.where(pick(self.versions, holders, key) == 4, version_4, version_6), part)
