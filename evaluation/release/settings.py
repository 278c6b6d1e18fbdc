"""The study file's [report]: what a release says that only the researcher knows."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from crowdchat.sections import Line, Markdown, Section, one_of

UNKNOWN_LICENCE = "unknown"
# By the Hugging Face hub's name for each.
LICENCES = {
    "cc0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    **{
        f"cc-{terms}-4.0": f"https://creativecommons.org/licenses/{terms}/4.0/"
        for terms in ("by", "by-sa", "by-nc", "by-nd", "by-nc-sa", "by-nc-nd")
    },
    "odc-by": "https://opendatacommons.org/licenses/by/1-0/",
    "odbl": "https://opendatacommons.org/licenses/odbl/1-0/",
    "mit": "https://opensource.org/license/mit",
    "apache-2.0": "https://www.apache.org/licenses/LICENSE-2.0",
}


def licence_named(written: str) -> str:
    """The hub's name for "CC BY 4.0"; a licence that is not known here stays as it was written."""
    plain = re.sub(r"[\s_]+", "-", written.strip().lower())
    known = {"cc0": "cc0-1.0", "cc-0": "cc0-1.0", UNKNOWN_LICENCE: UNKNOWN_LICENCE} | {
        name: name for name in LICENCES
    }
    return known.get(plain, written.strip())


def _language_code(code: str) -> str:
    if not re.fullmatch("[A-Za-z]{2,3}", code):
        raise ValueError('must be a code of two or three letters, such as "en"')
    return code.lower()


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s<>\"]+", url):
        raise ValueError("must be an address that begins with https://")
    return url


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Lines = Annotated[list[Line], BeforeValidator(_as_list), Field(max_length=100)]


class ReportSettings(Section):
    title: Line | None = None
    about: Markdown | None = None
    authors: Lines = []
    licence: Annotated[Line, AfterValidator(licence_named)] = UNKNOWN_LICENCE
    languages: Annotated[list[Annotated[Line, AfterValidator(_language_code)]], BeforeValidator(_as_list)] = [
        "en"
    ]
    url: Annotated[Line, AfterValidator(_web_address)] | None = None
    citation: Markdown | None = None
    images: Annotated[Literal["files", "urls"], one_of("files", "urls")] = "files"
    concreteness: Line | None = None
    abstract_below: float | None = None
    compare: Lines = []
