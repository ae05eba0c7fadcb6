"""The words by which headers tell what a column holds."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PEOPLE = _words(
    "person people user customer cust client patient member employee emp staff student pupil teacher host guest owner "
    "passenger driver doctor physician nurse agent manager author contact applicant subject participant respondent "
    "donor buyer seller sender payee payer tenant borrower player visitor subscriber holder cardholder account "
    "household salesperson rep spouse mother father guardian officer reviewer assignee"
)
THINGS = _words(
    "product item article sku movie film book song track game store shop branch warehouse category type class status "
    "group brand model make country county city town state region province district zone area location site station "
    "department dept team school course campaign channel plan project company bank currency language file day month "
    "event drug species breed airport hospital supplier vendor"
)
PLACES = _words("place zip zipcode postcode postal")
TIMES = _words("year yr month week day date hour time timestamp period wave visit quarter")
IDENTIFIERS = _words("id uuid guid identifier key pk mrn")
NUMBERED = _words("no nr num number code ref reference serial token hash index")
POSTCODES = _words("zip zipcode postcode postal plz")
# Of columns whose values mean something even if no two are alike.
MEASURES = POSTCODES | _words(
    "year age day week month date time timestamp epoch amount price cost total count value score salary income rank of"
)
