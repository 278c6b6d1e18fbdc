from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Q, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from crowdchat.corpus.models import Conversation
from crowdchat.corpus.text import storable
from crowdchat.payments.models import LedgerEntry
from crowdchat.recruiting.status import describe_recruiting, full_status
from crowdchat.studies.models import Study
from crowdchat.studies.stages import stages_of

WORKERS_PER_PAGE = 25


@login_required
@never_cache
def studies(request: HttpRequest) -> HttpResponse:
    counts = Q(dataset__conversations__status=Conversation.Status.COMPLETE) & ~Q(
        dataset__conversations__origin=Conversation.Origin.PRACTICE
    )
    found = Study.objects.annotate(complete=Count("dataset__conversations", filter=counts)).order_by("-pk")
    return render(request, "console/studies.html", {"studies": found})


@login_required
@never_cache
def study(request: HttpRequest, name: str) -> HttpResponse:
    found = get_object_or_404(Study, name=name)
    status = full_status(found)
    earnings = LedgerEntry.objects.filter(participation=OuterRef("pk")).values("participation")
    workers = found.participations.select_related("worker").order_by("-pk")
    if search := storable(request.GET.get("q", "")).strip():
        workers = workers.filter(
            Q(completion_code__iexact=search)
            | Q(worker__external_id__iexact=search)
            | Q(worker__pseudonym=search)
        )
    workers = workers.annotate(earned=Subquery(earnings.annotate(total=Sum("amount")).values("total")))
    context = {
        "study": found,
        "status": status,
        "panels": [stage.console_panel(found, status[stage.name]) for stage in stages_of(found.version)],
        "listings": describe_recruiting(found, status)[0],
        "search": search,
        "workers": Paginator(workers, WORKERS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "console/study.html", context)
