import logging
from typing import Any

from celery.contrib.django.task import DjangoTask

from crowdchat.runtime.failures import is_outage

logger = logging.getLogger(__name__)


class RecalledTask(DjangoTask):  # type: ignore[misc]
    """Its row is the job, so one that an outage of the database cuts off is called again by the ticker."""

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        try:
            super().__call__(*arguments, **keywords)
        except Exception as error:
            if not is_outage(error):  # a deadlock, say, is a fault of ours
                raise
            logger.warning("The task %s lost the database: %s", self.name, error)
