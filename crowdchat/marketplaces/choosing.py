from crowdchat.marketplaces.base import Marketplace
from crowdchat.marketplaces.link import Link
from crowdchat.marketplaces.mturk.service import MTurk
from crowdchat.marketplaces.prolific.service import Prolific
from crowdchat.marketplaces.settings import Recruit

_MARKETPLACES: dict[str, type[Marketplace]] = {"link": Link, "prolific": Prolific, "mturk": MTurk}


def marketplace_for(settings: Recruit, name: str = "") -> Marketplace:
    return _MARKETPLACES[name or settings.marketplace](settings)
