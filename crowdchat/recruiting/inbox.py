"""What a study's workers have written on the marketplace. It is read from there each time, and not stored."""

from crowdchat.marketplaces.base import Message
from crowdchat.recruiting.models import Recruitment
from crowdchat.recruiting.queries import submissions_in


def read_unread(recruitment: Recruitment) -> list[Message]:
    """Return the unread messages from this study's workers, and keep their number for the status."""
    if not recruitment.service.has_inbox:
        return []
    unread = recruitment.service.unread_messages()
    senders = [each.worker for each in unread if each.worker.isprintable()]
    theirs = submissions_in(recruitment.study).filter(worker_external_id__in=senders)
    workers = set(theirs.values_list("worker_external_id", flat=True))
    ours = [each for each in unread if each.worker in workers]
    recruitment.unread_messages = len(ours)
    recruitment.save(update_fields=["unread_messages"])
    return ours
