"""What [chat] implies for the rest of a study file."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from crowdchat.studies.settings import default_text
from lobby.protocols import PROTOCOLS

MODEL_CONSENT = (
    "**Your partner may be a computer model** instead of a person. Your messages in that chat are then given "
    "to the model, which may be run by another organisation."
)


def starter_of(protocol: str) -> dict[str, Any]:
    """Its `texts`, `pay` and `chat` defaults, and its `parts` of the file that `init` writes."""
    return tomllib.loads(files("lobby").joinpath(f"starters/{protocol}.toml").read_text(encoding="utf-8"))


def with_defaults(values: dict[str, Any]) -> dict[str, Any]:
    """`values` have not been checked yet, so whatever is wrong is left for the checks to explain."""
    chat, protocol = dict(values["chat"]), str(values["chat"].get("protocol", "igc")).lower()
    starter = starter_of(protocol if protocol in PROTOCOLS else "igc")
    if re.fullmatch("0*[1-9][0-9]{0,5}", rounds := str(chat.get("rounds"))):
        chat.setdefault("turns", 2 * int(rounds))
    values = {**starter.get("texts", {}), **values, "chat": starter.get("chat", {}) | chat}
    if "pay" in starter and isinstance(pay := values.get("pay", {}), dict):
        values["pay"] = starter["pay"] | pay
    consent = values.get("consent", default_text("consent"))
    if chat.get("models") and isinstance(consent, str) and MODEL_CONSENT not in consent:
        values["consent"] = f"{consent.strip()}\n\n{MODEL_CONSENT}"
    return values
