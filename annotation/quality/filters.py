from collections.abc import Collection

from annotation.quality.paper import judge_as_the_paper
from annotation.quality.verdicts import Verdicts
from annotation.ratings import Ratings


def judge(ratings: Ratings, filter: str, controls: Collection[str] = ()) -> Verdicts:
    if filter == "robust":
        from annotation.quality.robust import judge_robustly  # noqa: PLC0415 (SciPy)

        return judge_robustly(ratings, controls)
    return judge_as_the_paper(ratings) if filter == "paper" else Verdicts()
