"""Asking for an export, and handing out the files that console jobs have written."""

import mimetypes
from collections.abc import AsyncIterator

from asgiref.sync import sync_to_async
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from crowdchat.background.console_jobs import enqueue
from crowdchat.console.access import Done, chosen, log, study_action, study_page
from crowdchat.console.console_jobs import EXPORT, export_choices
from crowdchat.corpus.text import MEGABYTE
from crowdchat.runtime.models import ConsoleJob
from crowdchat.studies.models import Study


@study_action
def export(request: HttpRequest, study: Study) -> Done:
    asked = {name: chosen(request, name, choices) for name, choices in export_choices().items()}
    enqueue(EXPORT, study.name, **asked)
    return Done(f"Asked for an export as {asked['format']}.")


@study_page
def file(request: HttpRequest, study: Study, job_id: int, filename: str) -> StreamingHttpResponse:
    job = get_object_or_404(ConsoleJob.objects.defer("result"), pk=job_id, subject=study.name)
    if filename not in job.files or not default_storage.exists(path := job.path_of(filename)):
        raise Http404
    if not (is_shown := filename.endswith(".svg")):
        log(request, f"Downloaded {filename}.", study.name)
    headers = {
        "Content-Disposition": content_disposition_header(not is_shown, filename),
        "Content-Length": job.files[filename],
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",  # a figure quotes workers
    }
    kind = mimetypes.guess_type(filename)[0] or "application/octet-stream"
    return StreamingHttpResponse(_chunks(path), kind, headers=headers)


async def _chunks(path: str) -> AsyncIterator[bytes]:
    """Django would read the whole of an ordinary iterator first."""
    with await sync_to_async(default_storage.open)(path) as stored:
        while chunk := await sync_to_async(stored.read)(MEGABYTE):
            yield chunk
