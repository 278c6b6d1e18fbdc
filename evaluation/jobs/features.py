"""The job that computes a dataset's image features ahead of time."""

from crowdchat.corpus.models import Picture
from evaluation.jobs.context import ModelJobContext
from evaluation.systems.features import FeatureCache


def extract_features(context: ModelJobContext) -> None:
    spec = context.job.spec
    pictures = Picture.objects.filter(images__dataset=spec["dataset"]).values_list("sha256", flat=True)
    FeatureCache(spec["backbone"]).fill(set(pictures), context)
    with context.finishing():
        return
