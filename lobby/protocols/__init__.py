from dataclasses import fields

from crowdchat.corpus.forms import DIALOG, SEARCH
from lobby.protocols.base import Protocol
from lobby.protocols.igc import ImageGroundedChat
from lobby.protocols.search import ImageSearch
from lobby.protocols.visdial import VisualDialog

PROTOCOLS: dict[str, type[Protocol]] = {"igc": ImageGroundedChat, DIALOG: VisualDialog, SEARCH: ImageSearch}


def build_protocol(name: str, settings: object) -> Protocol:
    """A protocol's fields are the [chat] settings that it uses."""
    kind = PROTOCOLS[name]
    return kind(**{field.name: getattr(settings, field.name) for field in fields(kind)})
