"""The marketplaces that a study can name."""

from crowdchat.marketplaces.base import Marketplace, Service
from crowdchat.marketplaces.link import Link
from crowdchat.marketplaces.mturk.service import MTurk
from crowdchat.marketplaces.prolific.service import Prolific

_ALL: list[type[Marketplace]] = [Link, Prolific, MTurk]

MARKETPLACES = {each.name: each for each in _ALL}
SERVICES = {each.name: each for each in _ALL if issubclass(each, Service)}
WITHOUT_API = [each.name for each in _ALL if not each.has_api]  # their workers are paid from a sheet


def those_with(capability: str) -> str:
    """Name the services whose class sets this flag, for a message."""
    return " or ".join(each.label for each in SERVICES.values() if getattr(each, capability))
