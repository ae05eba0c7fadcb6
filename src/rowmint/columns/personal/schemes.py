"""National numbers, cards and bank accounts, which show what they are by their check digits."""

import re
import string
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import product
from types import ModuleType

import numpy as np

SSN = r"\d{3}-\d\d-\d{4}"
NINO = r"[A-Z]{2}(?: ?\d\d){3} ?[A-DT]"  # the British national insurance number
IBAN = r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}"
TRIED = 24  # values of a column that are checked
# Any digits pass a check one time in ten. So many pass by chance less than once in a million columns.
MIN_VALID, VALID_SHARE = 7, 0.75


@dataclass(frozen=True)
class Scheme:
    """`mask` has a place for each character of an invented number: a literal, a [class], # for any digit, @ for any
    capital, and ? for a check digit. It allows only real dates, and where a range is given to nobody, only that.
    """

    module: str  # of python-stdnum
    mask: str
    shape: str = ""  # of real numbers without punctuation, if they are not as many digits as the mask has places
    check_alphabet: str = "0123456789"
    calculate: Callable[[ModuleType, str], str] | None = None  # the check digits, where trying them all would be slow
    written: Callable[[str], str] = str  # a compact number as the library reads it

    @cached_property
    def library(self) -> ModuleType:
        return import_module(f"stdnum.{self.module}")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.shape or f"[0-9]{{{len(alphabets(self.mask)) + self.mask.count('?')}}}")

    def accepts(self, number: str) -> bool:
        return bool(self.pattern.fullmatch(number)) and self.library.is_valid(self.written(number))

    def check_digits(self, body: str) -> str:
        if self.calculate:
            return self.calculate(self.library, body)
        options = ["".join(each) for each in product(self.check_alphabet, repeat=self.mask.count("?"))]
        start = zlib.crc32(body.encode()) % len(options)  # where several would do, each gets its turn
        options = options[start:] + options[:start]
        return next((each for each in options if self.library.is_valid(self.written(body + each))), options[0])


def _check_digit(library: ModuleType, body: str) -> str:
    return library.calc_check_digit(body)


def _check_digits(library: ModuleType, body: str) -> str:
    return library.calc_check_digits(body)


def _cpf_digits(library: ModuleType, body: str) -> str:
    for _ in range(2):
        body += str(-sum(weight * int(digit) for weight, digit in enumerate(reversed(body), 2)) % 11 % 10)
    return body[-2:]


YEAR, MONTH, DAY = "[5-9]#", "0[1-9]", "[012][1-8]"
# The schemes that ask more of a number come first, since their numbers may also pass a plainer check.
SCHEMES = {
    "Chinese resident number": Scheme(
        "iso7064.mod_11_2", f"11010[1256789]19{YEAR}{MONTH}{DAY}###?", r"\d{17}[\dX]", check_alphabet="0123456789X"
    ),
    "Italian fiscal code": Scheme(
        "it.codicefiscale",
        f"@@@@@@{YEAR}[ABCDEHLMPRST][0145][1-9]Y###?",
        r"[A-Z]{6}\w\w[A-Z]\w\w[A-Z]\w{3}[A-Z]",
        calculate=_check_digit,
    ),
    "Mexican CURP": Scheme(
        "mx.curp", f"X[AEIOU]@@{YEAR}{MONTH}{DAY}[HM]NE[B-D][F-H][J-N]0?", r"[A-Z]{4}\d{6}[A-Z]{6}\w\d"
    ),
    "Spanish DNI": Scheme("es.dni", "9#######?", r"\d{8}[A-Z]", calculate=_check_digit),
    "Spanish NIE": Scheme("es.nie", "Z[6-9]######?", r"[XYZ]\d{7}[A-Z]", calculate=_check_digit),
    "Irish PPS number": Scheme("ie.pps", "#######?", r"\d{7}[A-W][A-Z]?", check_alphabet="WABCDEFGHIJKLMNOPQRSTUV"),
    "Finnish identity code": Scheme(
        "fi.hetu",
        f"{DAY}{MONTH}{YEAR}[1-8]##?",
        r"\d{6}[A-Y]?\d{3}\w",
        "0123456789ABCDEFHJKLMNPRSTUVWXY",
        written=lambda number: number if len(number) > 10 else f"{number[:6]}-{number[6:]}",
    ),
    "French NIR": Scheme("fr.nir", f"[12]{YEAR}{MONTH}[1-8]#9[1-8]##[1-9]#??", r"[12]\w{14}", calculate=_check_digits),
    "Swiss AHV number": Scheme("ch.ssn", "756#########?"),
    "Romanian CNP": Scheme("ro.cnp", f"[12]{YEAR}{MONTH}{DAY}[0-3][1-9]###?"),
    "Korean resident number": Scheme("kr.rrn", f"{YEAR}{MONTH}{DAY}[12][0-8]####?"),
    "South African identity number": Scheme("za.idnr", f"{YEAR}{MONTH}{DAY}####08?"),
    "Yugoslav citizen number": Scheme("si.emso", f"{DAY}{MONTH}9{YEAR}6####?"),
    "Thai identity number": Scheme("th.pin", "[1-8]###########?"),
    "Polish PESEL": Scheme("pl.pesel", f"{YEAR}{MONTH}{DAY}####?"),
    "Belgian national number": Scheme(
        "be.nn", f"{YEAR}{MONTH}{DAY}[0-8]#[1-9]??", calculate=lambda _, body: f"{97 - int(body) % 97:02}"
    ),
    "Norwegian birth number": Scheme("no.fodselsnummer", f"{DAY}{MONTH}{YEAR}[0-4]#???"),
    "Baltic personal code": Scheme("ee.ik", f"[34]{YEAR}{MONTH}{DAY}###?"),
    "Greek AMKA": Scheme("gr.amka", f"{DAY}{MONTH}{YEAR}####?"),
    "Turkish identity number": Scheme("tr.tckimlik", "[1-9]########??", calculate=_check_digits),
    "Brazilian CPF": Scheme("br.cpf", "[1-9]########??", calculate=_cpf_digits),
    "Argentine CUIL": Scheme("ar.cuit", "2[07]8#######?"),
    "German or Croatian tax number": Scheme("iso7064.mod_11_10", "[1-9]#########?"),
    "Swedish personal number": Scheme("se.personnummer", f"{YEAR}{MONTH}{DAY}###?"),
    "long Swedish personal number": Scheme("se.personnummer", f"19{YEAR}{MONTH}{DAY}###?"),
    "Czech or Slovak birth number": Scheme("cz.rc", f"[6-9]#[05][1-9]{DAY}##??"),
    "Bulgarian EGN": Scheme("bg.egn", f"{YEAR}{MONTH}{DAY}###?"),
    "NHS number": Scheme("gb.nhs", "999#####??", r"[4-79]\d{9}"),
    "Ukrainian tax number": Scheme("ua.rntrc", "[23]########?"),
    "Aadhaar number": Scheme("in_.aadhaar", "9999#######?"),
    "Russian INN": Scheme(
        "ru.inn", "[1-8]#########??", calculate=lambda inn, body: inn.calc_personal_check_digits(body)
    ),
    "Japanese individual number": Scheme("jp.in_", "[1-9]##########?"),
    "Dutch BSN": Scheme("nl.bsn", "999####??"),
    "Portuguese NIF": Scheme("pt.nif", "[12]#######?"),
    "Australian tax file number": Scheme("au.tfn", "[1-9]######??"),
    "Chilean RUT": Scheme("cl.rut", "[34]#######?", r"\d{7,8}[\dK]", check_alphabet="0123456789K"),
    "nine-digit number with a Luhn check": Scheme("luhn", "8#######?"),
    "ten-digit number with a Luhn check": Scheme("luhn", "9########?"),
}


NORWEGIAN_ACCOUNT = Scheme("no.kontonr", "#########??")
# The check digits that some countries have inside an IBAN's account: where they are, and what they must be.
ACCOUNT_CHECKS: dict[str, tuple[slice, Callable[[str], str]]] = {
    "BE": (slice(10, 12), lambda account: f"{int(account[:10]) % 97 or 97:02}"),
    "ES": (slice(8, 10), lambda account: import_module("stdnum.es.ccc").calc_check_digits(account)),
    "FR": (slice(21, 23), lambda account: f"{97 - 100 * int(account[:21]) % 97:02}"),
    "NO": (slice(9, 11), lambda account: NORWEGIAN_ACCOUNT.check_digits(account[:9])),
    "PT": (slice(19, 21), lambda account: f"{98 - 100 * int(account[:19]) % 97:02}"),
}


def alphabets(mask: str) -> list[str]:
    """What each place of a mask may hold, without those of the check digits."""
    places = re.findall(r"\[.*?\]|[^?]", mask.replace("#", "[0-9]").replace("@", "[A-Z]"))
    return ["".join(re.findall(place, string.digits + string.ascii_uppercase)) for place in places]


def complete(check: str, bodies: np.ndarray) -> np.ndarray:
    """(numbers, places) characters with their check digits, by "Luhn", "IBAN" or one of the schemes."""
    numbers = ["".join(body) for body in bodies.tolist()]
    if check == "Luhn":
        luhn = import_module("stdnum.luhn")
        numbers = [body + luhn.calc_check_digit(body) for body in numbers]
    elif check == "IBAN":
        numbers = [_iban(body[:2], body[2:]) for body in numbers]
    else:
        numbers = [body + SCHEMES[check].check_digits(body) for body in numbers]
    return np.array(numbers).view("U1").reshape(len(numbers), -1)


def _iban(country: str, account: str) -> str:
    if country in ACCOUNT_CHECKS and account.isdigit():
        checked, calculate = ACCOUNT_CHECKS[country]
        account = account[: checked.start] + calculate(account) + account[checked.stop :]
    return country + import_module("stdnum.iso7064.mod_97_10").calc_check_digits(account + country) + account


def compact(value: str) -> str:
    return re.sub(r"[\W_]", "", value).upper()


def mostly_valid(numbers: list[str], is_valid: Callable[[str], object], least: int = MIN_VALID) -> bool:
    numbers = numbers[:: len(numbers) // TRIED + 1]
    spare = len(numbers) - max(least, VALID_SHARE * len(numbers))
    for number in numbers:
        spare -= not is_valid(number)
        if spare < 0:
            return False
    return bool(numbers)


def find_scheme(numbers: list[str]) -> str | None:
    """The scheme of some compact numbers. Integers have lost their leading zeros."""
    longest = max(map(len, numbers))
    numbers = [number.zfill(longest) if len(number) >= longest - 2 else number for number in numbers]
    return next((name for name, scheme in SCHEMES.items() if mostly_valid(numbers, scheme.accepts)), None)


def is_card(number: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{12,19}", number)) and import_module("stdnum.luhn").is_valid(number)


def is_iban(number: str) -> bool:
    if not re.fullmatch(IBAN, number):
        return False
    return import_module("stdnum.iso7064.mod_97_10").is_valid(number[4:] + number[:4])
