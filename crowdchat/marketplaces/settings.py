"""The [recruit] section of a study file."""

from typing import Annotated, Any

from pydantic import Field, create_model

from crowdchat.marketplaces.base import Marketplace
from crowdchat.marketplaces.link import Link, LinkSettings
from crowdchat.marketplaces.registry import MARKETPLACES
from crowdchat.sections import Section, Whole, one_of

MARKETPLACE_NOTE = (
    "AWS gives 30 September 2026 as MTurk's closing date; "
    "Prolific is the marketplace that you can use today. "
    "crowdchat's support for both was tested against emulators only, so start with a small budget."
)


class _Shared(Section):
    marketplace: Annotated[str, one_of(*MARKETPLACES)] = Link.name
    approval: Annotated[str, one_of("automatic", "manual")] = "automatic"
    wave: Annotated[Whole, Field(ge=2, le=5000)] = 8
    wave_seconds: Annotated[Whole, Field(ge=0, le=86_400)] = 30
    minutes_allowed: Annotated[Whole, Field(ge=10, le=1440)] = 120
    link: LinkSettings = LinkSettings()  # for every worker who comes without a listing


_SECTIONS: dict[str, Any] = {
    name: (each.settings_model, each.settings_model()) for name, each in MARKETPLACES.items()
}


class Recruit(create_model("_Sections", __base__=Section, **_SECTIONS), _Shared):  # type: ignore[misc]
    """The shared keys, and a section for each marketplace."""

    @property
    def chosen(self) -> Marketplace:
        return self.named(self.marketplace)

    def named(self, name: str) -> Marketplace:
        return MARKETPLACES[name](getattr(self, name))

    @property
    def admits_single_use_links(self) -> bool:
        return not self.chosen.has_api and self.link.single_use
