"""Reading a study file, and saying what is wrong with one."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import ErrorDetails

from crowdchat.corpus.text import MEGABYTE, decode
from crowdchat.errors import InputError
from crowdchat.studies.settings import StudySettings, name_from
from crowdchat.studies.stages import all_stages

MAX_STUDY_FILE_BYTES = MEGABYTE
_REMEDIES = {
    "missing": "is missing; add it",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le:,}",
    "string_too_long": "must be at most {max_length:,} characters; shorten it",
    "too_short": "needs at least {min_length} entries",
    "too_long": "can hold at most {max_length} entries",
    "literal_error": "must be {expected}",
    "int": "must be a whole number, such as 6",
    "float": "must be a number, such as 0.5",
    "greater_than": "must be above {gt}",
    "bool": "must be true or false",
    "string": "must be text in double quotes",
    "decimal": "must be a plain number, such as 0.50",
    "finite": "must be a plain number",
    "list": "must be a list, in square brackets (for a list of tables, head each with [[{key}]])",
    "model": "must be a section, headed [{key}]",
}


@dataclass(frozen=True)
class StudyFile:
    path: Path
    text: str
    settings: StudySettings

    @property
    def images(self) -> Path:
        written = self.settings.images.replace("\\", "/")
        return Path.home() / written[2:] if written.startswith("~/") else self.path.parent / written


def load_study_file(path: Path, overrides: Mapping[str, Any] | None = None) -> StudyFile:
    """`path` is the file or its folder. `overrides` maps dotted keys to the values that replace them."""
    if path.is_dir():
        path /= "study.toml"
    text = _read(path)
    values = {"name": name_from(path.resolve().parent.name), **_parse(path, text)}
    settings = _validate(path, values)
    if settings.dataset and (clash := next((key for key in ("chat", "images") if key in values), None)):
        raise InputError(f"{path}: a study with dataset collects no chats; remove {clash}, or dataset.")
    if overrides:
        for key, value in overrides.items():
            *sections, last = key.split(".")
            table = values
            for section in sections:
                table = table.setdefault(section, {})
            table[last] = value
        settings = _validate(path, values)
    return StudyFile(path, text, settings)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_STUDY_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}); `crowdchat init DIR` writes one."
        ) from error
    if len(data) > MAX_STUDY_FILE_BYTES:
        raise InputError(f"{path} is larger than 1 MB, so it cannot be a study file; check the path.")
    return re.sub("\r\n?", "\n", decode(data))


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"\(at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip(" \t") if place else ""
        raise InputError(f"{path} is not valid TOML: {error}; {_syntax_remedy(line)}.") from None


def _syntax_remedy(line: str) -> str:
    if not line:
        return "check that every quote and bracket is closed"
    if re.search("[=[,]\\s*[“”‘’]", line):
        remedy = 'use straight quotes (")'
    elif "\xa0" in line:
        remedy = "type the spaces again, since a no-break space was pasted in"
    elif "\\" in line:
        remedy = "write / for \\, or put the text in single quotes"
    elif re.search(r"=\s*\d+,\d", line):
        remedy = "write numbers with a decimal point and no commas"
    else:
        remedy = (
            "write each key once, as key = value, with text in double quotes and true or false in lower case"
        )
    return f"in `{line[:80]}`, {remedy}"


def _validate(path: Path, values: Mapping[str, Any]) -> StudySettings:
    sections: dict[str, Any] = {
        stage.name: (stage.settings_model | None, None)
        if stage.is_optional
        else (stage.settings_model, stage.settings_model())
        for stage in all_stages()
    }
    model = create_model("WholeStudySettings", __base__=StudySettings, **sections)
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing, and the misspelling is the better clue.
        errors = [error for error in invalid.errors() if error["type"] != "default_factory_not_called"]
        errors.sort(key=lambda e: (e["loc"] != ("format",), e["type"] != "extra_forbidden"))
        more = f" ({len(errors) - 1} more to mend after this one)" if len(errors) > 1 else ""
        raise InputError(f"{path}: {_explain(errors[0], model)}{more}.") from None


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    names = [part for part in error["loc"] if isinstance(part, str)]
    key = "".join(f".{part}" if isinstance(part, str) else f"[{part + 1}]" for part in error["loc"])[1:]
    context = error.get("ctx", {})
    if error["type"] == "extra_forbidden":
        return f"{key} is not a setting; {_suggest(names, model)}"
    if error["type"] == "value_error":
        return f"{key} {context['error']}"
    remedy = _REMEDIES.get(error["type"]) or _REMEDIES.get(error["type"].split("_")[0])
    return f"{key} {remedy.format(key='.'.join(names), **context)}" if remedy else f"{key}: {error['msg']}"


def _suggest(names: list[str], model: type[BaseModel]) -> str:
    *section, written = names
    written = re.sub(r"[-\s]+", "_", written.lower())
    known = list(_keys(model))
    here = [key[-1] for key in known if key[:-1] == section]
    homes = {key[-1]: ".".join(key[:-1]) for key in reversed(known)}  # the first place that has it
    if written not in homes or written in here:
        # A shared word finds "num_turns" and "target", which are too unlike their keys in length.
        close = get_close_matches(written, here, n=1) or get_close_matches(written, homes, n=1, cutoff=0.7)
        close = close or [key for key in [*here, *homes] if set(key.split("_")) & set(written.split("_"))]
        if not close:
            return f"the settings here are {', '.join(here)}"
        written = close[0]
    if written in here:
        return f'you may mean "{written}"'
    place = f"under [{homes[written]}]" if homes[written] else "at the top, above the first [section]"
    return f'"{written}" belongs {place}'


def _keys(model: type[BaseModel]) -> Iterator[list[str]]:
    for name, field in model.model_fields.items():
        yield [name]
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from ([name, *key] for key in _keys(inner))
