"""A researcher's own system: FILE.py:CLASS or MODULE:CLASS."""

import sys
from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from pathlib import Path
from runpy import run_path
from typing import Any

from crowdchat.corpus.outputs import FINISHES, STOP, Output, finish_named, without_reasoning
from crowdchat.errors import InputError

_METHODS = {"generate": "generate(self, items)", "reply": "reply(self, chat)"}


def load_own_system(path: str, settings: Mapping[str, Any], method: str = "generate") -> Any:
    return own_class(path, settings, method)(**settings)


def own_class(path: str, settings: Mapping[str, Any], method: str) -> Any:
    source, _, name = path.rpartition(":")
    if source.endswith(".py"):
        if (folder := str(Path(source).parent)) not in sys.path:
            sys.path.append(folder)  # for the modules beside it
        defined = run_path(source, run_name=Path(source).stem)  # read afresh, since a worker outlives an edit
    else:
        defined = vars(import_module(source))
    if not hasattr(defined.get(name), method):
        raise InputError(f'{source} has no class "{name}" with a method {_METHODS[method]}; add one.')
    try:
        signature(defined[name]).bind(**settings)
    except TypeError as error:
        raise InputError(f"{name} does not take these settings ({error}); correct them.") from None
    return defined[name]


def own_output(given: object, method: str) -> Output:
    """Read what a class returned: a whole text, or a dict of `text`, `finish` and `model_version`."""
    fields = {"text": given} if isinstance(given, str) else given
    if not (
        isinstance(fields, Mapping)
        and isinstance(fields.get("text"), str)
        and fields.keys() <= {"text", "finish", "model_version"}
    ):
        raise InputError(
            f"{method}() returned {str(given)[:80]}; return a string, "
            'or a dict with "text" and perhaps "finish" and "model_version".'
        )
    written = fields.get("finish", STOP)
    if (finish := finish_named(str(written)) if written else "") is None:
        raise InputError(f'{method}() returned the finish "{written}"; use one of {", ".join(FINISHES)}.')
    return Output(without_reasoning(fields["text"]), finish, str(fields.get("model_version") or ""))
