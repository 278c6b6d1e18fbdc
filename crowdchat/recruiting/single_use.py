"""Links that each admit one worker: an id, with our signature as its assignment."""

from collections.abc import Sequence
from pathlib import Path

from django.utils.crypto import constant_time_compare, salted_hmac

from crowdchat.corpus.formats.table import defuse
from crowdchat.corpus.tables.columns import Columns, whole_id
from crowdchat.corpus.tables.reading import read_table_file
from crowdchat.errors import InputError
from crowdchat.files import replacing
from crowdchat.marketplaces.base import MAX_ID_CHARACTERS, Arrival
from crowdchat.marketplaces.link import Link
from crowdchat.payments.sheets import csv_for_excel
from crowdchat.studies.links import join_url
from crowdchat.studies.models import Study

_HEADINGS = ["worker", "worker id", "id", "participant", "participant id", "student", "student id", "email"]
_COLUMNS = Columns({"worker": _HEADINGS}, one_of=["worker"], without_header='put "worker" above the ids')


def is_signed(study: Study, arrival: Arrival) -> bool:
    return constant_time_compare(arrival.assignment, _signature(study, arrival.worker))


def read_worker_ids(path: Path) -> list[str]:
    ids = []
    for row in read_table_file(path, _COLUMNS):
        worker = whole_id(row["worker"])
        if not worker or len(worker) > MAX_ID_CHARACTERS or not worker.isprintable():
            raise InputError(
                f"{path}, row {row.number}: an id must be one line of 1 to {MAX_ID_CHARACTERS} characters."
            )
        ids.append(worker)
    if not ids:
        raise InputError(f"{path}: there is no id below the header; add some.")
    return ids


def write_links(study: Study, workers: Sequence[str], out: Path) -> None:
    link, join = Link(study.version.settings.recruit.link), join_url(study)
    rows = [(defuse(each), f"{join}?{link.query_for(each, _signature(study, each))}") for each in workers]
    with replacing(out) as file:
        file.write(csv_for_excel([("worker", "link"), *rows]))


def _signature(study: Study, worker: str) -> str:
    return salted_hmac("crowdchat.single-use", f"{study.pk}:{worker}", algorithm="sha256").hexdigest()[:20]
