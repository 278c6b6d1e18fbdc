from typing import Any

from annotation.kinds.base import Kind
from annotation.kinds.best import PickTheBest
from annotation.kinds.context import ContextEffectiveness
from annotation.kinds.frames import FrameLabels
from annotation.kinds.rating import LikertRating
from annotation.kinds.references import ExtraReferences
from annotation.kinds.relative import RelativeCaptions
from annotation.kinds.relevance import OptionRelevance

_IN_ORDER: list[Kind[Any]] = [
    PickTheBest(),
    ExtraReferences(),
    RelativeCaptions(),
    LikertRating(),
    ContextEffectiveness(),
    FrameLabels(),
    OptionRelevance(),
]
KINDS = {kind.name: kind for kind in _IN_ORDER}
