"""The releases that a dataset was imported from, which its own release credits."""

from typing import Annotated

from pydantic import BaseModel, Field

from crowdchat.corpus.models import Dataset
from crowdchat.corpus.text import NAME
from evaluation.models import SourceRelease
from evaluation.release.settings import ReportSettings
from evaluation.scoring.results import Json

TERMS = {"title", "authors", "licence", "languages", "url", "citation"}
ReleaseName = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]


class Source(BaseModel):
    name: ReleaseName
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    terms: ReportSettings


def terms_of(settings: ReportSettings) -> Json:
    return settings.model_dump(mode="json", include=TERMS)


def keep_sources(dataset: Dataset, sources: list[Source]) -> None:
    for each in sources:
        about = {"name": each.name, "terms": terms_of(each.terms)}
        SourceRelease.objects.get_or_create(dataset=dataset, digest=each.sha256, defaults=about)


def sources_of(dataset: Dataset) -> list[Json]:
    """The terms pass through their model, since PostgreSQL reorders keys."""
    return [
        {"name": each.name, "sha256": each.digest, "terms": terms_of(ReportSettings(**each.terms))}
        for each in SourceRelease.objects.filter(dataset=dataset).order_by("pk")
    ]


def inherited_settings(dataset: Dataset) -> ReportSettings:
    """The licence and the languages, where every source gives the same."""
    terms = [each["terms"] for each in sources_of(dataset)]
    shared = (key for key in ("licence", "languages") if all(each[key] == terms[0][key] for each in terms))
    return ReportSettings(**{key: terms[0][key] for key in shared}) if terms else ReportSettings()
