"""The shapes of the emulated MTurk's requests and answers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from crowdchat.marketplaces.emulators.books import ApiError, Json, Place, check, is_secure

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
YEAR = 31_536_000
_LENGTHS = {
    "Title": 128,
    "Description": 2000,
    "Keywords": 1000,
    "RequesterAnnotation": 255,
    "UniqueRequestToken": 64,
    "Subject": 200,
    "MessageText": 4096,
    "WorkerIds": 100,
    "QualificationRequirements": 10,
    "RequesterFeedback": 1024,
}
_RANGES = {
    "AssignmentDurationInSeconds": (30, YEAR),
    "LifetimeInSeconds": (30, YEAR),
    "MaxResults": (1, 100),
    "AutoApprovalDelayInSeconds": (0, 2_592_000),
    "MaxAssignments": (1, 10**9),
    "NumberOfAdditionalAssignments": (1, 10**9),
}
_PATTERNS = {
    **dict.fromkeys(["HITId", "AssignmentId", "QualificationTypeId"], "[A-Z0-9]{1,64}"),
    **dict.fromkeys(["Reward", "BonusAmount"], r"\d+(\.\d{0,2})?"),
    "WorkerId": "A[A-Z0-9]{1,63}",
}
INVALID = "ParameterValidationError"


def check_shapes(asked: Json) -> None:
    """botocore checks neither lengths nor patterns."""
    for name, value in asked.items():
        fits = name not in _RANGES or _RANGES[name][0] <= value <= _RANGES[name][1]
        fits &= name not in _LENGTHS or len(value) <= _LENGTHS[name]
        fits &= name not in _PATTERNS or bool(re.fullmatch(_PATTERNS[name], value))
        check(fits, f"The value of {name} failed to satisfy its constraint.", INVALID)


def external_url(question: str) -> str:
    space = f"{{{SCHEMAS}2006-07-14/ExternalQuestion.xsd}}"
    with suppress(ElementTree.ParseError):
        root = ElementTree.fromstring(question)
        url, height = root.findtext(f"{space}ExternalURL", ""), root.findtext(f"{space}FrameHeight", "")
        is_external = root.tag == f"{space}ExternalQuestion"
        if is_external and is_secure(url) and height.isdigit() and len(question.encode()) < 65_536:
            return url
    raise ApiError("There was an error parsing the XML question.", "XMLParseError")


def show_assignment(place: Place) -> Json:
    answers = "".join(
        f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier><FreeText>{escape(text)}</FreeText></Answer>"
        for name, text in place.details["answers"].items()
    )
    return {
        "AssignmentId": place.id,
        "WorkerId": place.worker,
        "HITId": place.listing,
        "AssignmentStatus": place.status,
        "AcceptTime": place.taken_at.timestamp(),
        "Answer": (
            "<QuestionFormAnswers "
            f'xmlns="{SCHEMAS}2005-10-01/QuestionFormAnswers.xsd">{answers}</QuestionFormAnswers>'
        ),
    }


def page_of(key: str, rows: Sequence[Json], asked: Json) -> Json:
    """The last full page has a token too, so a client must go on until there is none."""
    start = int(asked.get("NextToken", "p:0").removeprefix("p:"))
    page = rows[start : start + (size := asked.get("MaxResults", 10))]
    return {key: page, "NumResults": len(page)} | (
        {"NextToken": f"p:{start + size}"} if len(page) == size else {}
    )


def cents(major: str) -> int:
    return int(Decimal(major) * 100)


def dollars(minor: int) -> str:
    return f"{Decimal(minor) / 100:.2f}"
