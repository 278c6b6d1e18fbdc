"""The forms that a conversation can take, and who can speak in it."""

DIALOG = "visdial"  # the protocol whose turns are rounds of question and answer about a caption
DIALOG_ROLES = ("questioner", "answerer")
OPTIONS = 100  # for a round, unless the researcher asks for another number
MAX_OPTIONS = 1000
MODEL_PREFIX = "model:"  # and then the system's name, in place of a pseudonym


def model_behind(speaker: str) -> str | None:
    return speaker.removeprefix(MODEL_PREFIX) if speaker.startswith(MODEL_PREFIX) else None
