from crowdchat.marketplaces.emulators.mturk_api import MTurkApi
from crowdchat.marketplaces.emulators.mturk_books import MTurkBooks
from crowdchat.marketplaces.emulators.pages import worker_pages
from crowdchat.marketplaces.emulators.prolific_api import ProlificApi
from crowdchat.marketplaces.emulators.prolific_books import ProlificBooks
from crowdchat.marketplaces.emulators.server import Emulator


def emulator_of(name: str, balance: int, currency: str = "USD", port: int = 0) -> Emulator:
    """It serves inside a `with` block."""
    if name == "mturk":
        mturk = MTurkBooks(balance)
        return Emulator(mturk, MTurkApi(mturk), worker_pages, port)
    prolific = ProlificBooks(balance, currency)
    return Emulator(prolific, ProlificApi(prolific), worker_pages, port)
