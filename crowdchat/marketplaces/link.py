"""Recruiting by link: another panel, or a class. The researcher pays from a sheet."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from urllib.parse import quote, urlencode, urlsplit

from crowdchat.marketplaces.base import TO_SUBMIT, Arrival, BadLink, Departure, Marketplace, WayBack, read_ids

_UNFILLED = re.compile(
    r"\{.*\}|\[%.*%\]|%\w+%"
)  # a panel's placeholder, which would make everyone one worker


class Link(Marketplace):
    name, label = "link", "the link"

    def read_arrival(self, query: Mapping[str, str]) -> Arrival:
        link = self.settings.link
        worker, assignment = read_ids(query, link.id_parameter, link.assignment_parameter)
        if _UNFILLED.fullmatch(worker) or (not worker and (link.require_id or link.single_use)):
            raise BadLink("This link does not say who you are. Please use the link that you were given.")
        return Arrival(worker, "" if _UNFILLED.fullmatch(assignment) else assignment)

    def query_for(self, worker: str, assignment: str) -> str:
        link = self.settings.link
        return urlencode({link.id_parameter: worker, link.assignment_parameter: assignment})

    def way_back(self, departure: Departure) -> WayBack | None:
        link = self.settings.link
        url = link.return_url
        if departure.outcome not in TO_SUBMIT:  # they must not reach an address that means "complete"
            url = link.screened_out_url or (url if url and "{outcome}" in url else None)
        if url is None:
            return None
        for name, value in asdict(departure).items():
            url = url.replace(f"{{{name}}}", quote(value, safe=""))
        return WayBack(f"Return to {urlsplit(url).hostname}", url)
