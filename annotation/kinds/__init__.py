from typing import Any

from annotation.kinds.base import Kind
from annotation.kinds.best import PickTheBest
from annotation.kinds.context import ContextEffectiveness
from annotation.kinds.frames import FrameLabels
from annotation.kinds.rating import LikertRating
from annotation.kinds.references import ExtraReferences

_IN_ORDER: list[Kind[Any]] = [
    PickTheBest(),
    ExtraReferences(),
    LikertRating(),
    ContextEffectiveness(),
    FrameLabels(),
]
KINDS = {kind.name: kind for kind in _IN_ORDER}
