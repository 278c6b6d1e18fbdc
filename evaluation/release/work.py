"""What a release holds beside its conversations: a study's own results, or those that were imported."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from annotation.kinds import KINDS
from annotation.queries import answer_rows
from crowdchat.corpus.models import Dataset
from crowdchat.studies.models import Study
from evaluation.models import ImportedResults
from evaluation.release import imported
from evaluation.reports.automatic import Written
from evaluation.reports.study import Results, dataset_results, results_of, task_sets_of
from evaluation.reports.study_bleu import candidates_in
from evaluation.scoring.results import Json


@dataclass(frozen=True)
class Work:
    results: Results | None = None
    answers: Mapping[str, Iterator[Json]] = field(default_factory=dict)  # by stage
    candidates: Iterable[Written] = ()


def answers_of(dataset: Dataset, study: Study | None) -> dict[str, Iterator[Json]]:
    """Return the rows of every answer, by stage."""
    if study:
        return {each.name: answer_rows(each) for each in task_sets_of(study)}
    kept = ImportedResults.objects.filter(dataset=dataset).first()
    return imported.answers_of(kept) if kept else {}


def work_of(dataset: Dataset, study: Study | None) -> Work:
    answers = {
        name: rows for name, rows in answers_of(dataset, study).items() if not KINDS[name].adds_references
    }
    if study:
        return Work(results_of(study), answers, candidates_in(study))
    if kept := ImportedResults.objects.filter(dataset=dataset).first():
        return Work(imported.results_of(kept), answers, imported.candidates_of(kept))
    results = dataset_results(dataset, None, None, [])
    return Work(results if results["scores"] or results["search"] else None)
