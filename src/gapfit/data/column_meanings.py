"""What a column's name says. Names are read word by word, so that `protime` is not a `time`."""

import re
from collections.abc import Hashable
from functools import lru_cache

from gapfit.data.grid import ROW_LABEL

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")

_PERSON = "patient|subject|subj|participant|person|individual|respondent|member|pat|pt|usubj"
_RECORD = "record|case|study|sample|specimen|encounter|admission|accession|chart|serial|row|hospital|rand"
_NUMBER = "id|no|nr|nbr|num|number|code|key|identifier"
_PATIENT_ID = re.compile(
    rf"(.* )?(({_PERSON}) ?({_NUMBER})|mrn|ssn|(nhs|medical record) ?({_NUMBER}))|id ?({_PERSON})"
    r"|id|pid|record ?id|patient|subject|subj|participant|seqn"
)
_OTHER_ID = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier)|({_RECORD}) ?({_NUMBER})|id ({_RECORD}|{_NUMBER})"
    rf"|(({_PERSON}|full) ?)?name|unnamed 0"
)
_NO_PATIENT_KEY = re.compile(
    r"(.* )?((first|last|given|family|sur|fore) ?name|initials|e ?mail|(tele)?phone( number)?|address)"
    r"|unnamed [1-9]\d*"
)
_SHARED = re.compile(
    r"\b(site|hospital|cent(er|re)|clinic|ward|unit|practice|region|doctor|physician|surgeon|provider"
    r"|type|source|diagnosis|dx|icd|drg|procedure|drug|visit|batch|zip|postcode)\b"
)

_SPAN = r"time|days?|weeks?|months?|years?|yrs?"
_STAY = (
    r"\b([shi]|icu|hosp)?los\b|length ?of ?stay|\b(hospital|icu) stay\b|\b(time|days) in (hospital|icu)\b"
    r"|\bcharges\b|\btot(al)? ?co?sts?\b"
)
_LATER = re.compile(
    r"death|deceased|mortality|\b(hosp|is)?(dead|died)\b(?! space)"
    r"|\b(dth|dod|(hosp|icu)?mort|alive|expired?|fatal|autopsy)\b"
    r"|surviv|\bsurv(time)?\b|follow ?up|\bfup\b|\bcensor|\bcens\b|\bvital ?stat|\breadmi[st]"
    rf"|\bdischarg|\bdisposition\b|{_STAY}"
    r"|\b(outcome|endpoint|pfs|dfs|rfs|tte)\b|\b(time|days|months) to (event|relapse|recurrence|progression)"
    rf"|\blast (contact|seen)\b|\b(fu|os|event) ?({_SPAN}|status)\b|\b({_SPAN}) ?(fu|os)\b"
    rf"|^((d|t|obs) ?)?time( (in )?({_SPAN}))?$|^(days|event|status|os|fu|os event)$"
)
_EARLIER = re.compile(
    r"\b(family|fam|fh|fhx|history|hx|father|mother|parent(al|s)?|sibling|spouse)\b"
    r"|^((n|num|number of) )?(prior|previous|prev) (?!to\b)"
    r"|\b(nipple|vaginal|urethral|penile|nasal|ear|eye|wound|purulent) discharge"
)

_NEVER_ZERO = re.compile(
    r"chol|\b(hdl|ldl|trig|triglycerides?|glucose|insulin|albumin|alb|creatinine|crea|creat|sodium|potassium"
    r"|ha?emoglobin|hgb|hb|ha?ematocrit|platelets?|ph|bmi|weight|height|waist|skin ?thickness"
    r"|systolic|diastolic|blood ?pressure|(s|d|sys|dia|mean)?bp|heart ?rate|max hr|hr|hrt|pulse"
    r"|resp|resp(iratory)? rate|temp|temperature)\b|bps\b"
)
_AMOUNT = re.compile(
    r"\b(dose|dosage|mg|units?|pack|packyears|cigs?|cigarettes|drinks|alcohol|count|number|score|loss|gain"
    r"|change|delta|diff|duration|minutes|hours|days|months|years|time|volume|cost|income|urine|meds?"
    r"|onset|age at|size|intake|use)\b"
)


@lru_cache(maxsize=16_384, typed=True)
def _words(name: Hashable) -> str:
    """'AgeAtDeath', 'age.at.death' and 'AGE_AT_DEATH' all give 'age at death'."""
    return " ".join(_WORD.findall(str(name))).lower()


def is_identifier_name(name: Hashable) -> bool:
    """Whether the name is that of a label for a patient, record or place, rather than a measurement."""
    return any(pattern.fullmatch(_words(name)) for pattern in (_PATIENT_ID, _OTHER_ID, _NO_PATIENT_KEY))


def names_the_patient(name: Hashable) -> bool:
    """Whether rows that share a value of such a column are surely one patient's."""
    return bool(_PATIENT_ID.fullmatch(_words(name)))


def names_something_shared(name: Hashable) -> bool:
    """Whether different patients are expected to share such a label: a site, a diagnosis, a surname."""
    return bool(_SHARED.search(_words(name)) or _NO_PATIENT_KEY.fullmatch(_words(name)))


def names_an_index(name: Hashable) -> bool:
    """Whether the name is the one that gapfit or pandas gives to a first column that has none."""
    return _words(name) in (_words(ROW_LABEL), "unnamed 0")


def privacy_of(name: Hashable) -> int:
    """0 for a record number, 1 for a person's name, 2 for a way to reach or impersonate them."""
    if re.search(r"\b(ssn|e ?mail|(tele)?phone|address)\b", _words(name)):
        return 2
    return int(bool(re.search(r"name\b|\binitials\b", _words(name))))


def names_a_measurement(name: Hashable) -> bool:
    """Whether the name is that of an age, a vital sign, a body size or a laboratory value."""
    return bool(re.search(r"\bage\b", _words(name)) or _NEVER_ZERO.search(_words(name)))


def names_a_date(name: Hashable) -> bool:
    """Whether the name is that of a calendar date, which some formats store as a plain number."""
    return bool(re.search(r"^date\b|\b(birth ?)?date$|^dob$|\b(datetime|timestamp|dttm)$", _words(name)))


def speaks_of_follow_up(name: Hashable) -> bool:
    """Whether the name tells of death, follow-up or the end of a stay, and not of the patient's history."""
    return bool(_LATER.search(_words(name))) and not _EARLIER.search(_words(name))


def names_a_total_of_the_stay(name: Hashable) -> bool:
    """Whether the name is that of this stay's length or cost, which is known only at its end."""
    return bool(re.search(_STAY, _words(name))) and not _EARLIER.search(_words(name))


def names_an_amount(name: Hashable) -> bool:
    """Whether the name is that of a dose, exposure or duration, of which a patient may have none."""
    return bool(_AMOUNT.search(_words(name).replace("mg d", "").replace("platelet count", "")))


def cannot_be_zero(name: Hashable) -> bool:
    """Whether the name is that of a vital sign, body size or laboratory value that is positive in life."""
    return bool(_NEVER_ZERO.search(_words(name))) and not names_an_amount(name)
