"""The paper's Table 7: BLEU by task and split, against one reference and against all."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from crowdchat.corpus.formats.table import defuse
from crowdchat.corpus.outputs import FINISHES, LENGTH, REFUSAL
from crowdchat.files import replacing, replacing_together
from evaluation.reports.layout import (
    Table,
    aligned,
    interval,
    latex_table,
    latex_text,
    markdown_table,
    markdown_text,
)
from evaluation.scoring.bleu import Bleu, correlation
from evaluation.scoring.tokenisers import tokeniser_for
from evaluation.systems.baselines.items import Item

BLEU_FORMAT = 1
Group = dict[str, Any]  # one task and split
_AGAINST = {"single": "1 reference", "multi": "all references"}
_FLAWS = {LENGTH: "Cut", REFUSAL: "Refused"}


class Written(NamedTuple):
    task: str
    item: Item
    system: str
    text: str
    rating: float | None = None  # people's mean
    finish: str = ""
    model_version: str = ""

    @property
    def ending(self) -> dict[str, str | None]:
        """Return the fields that files have for how it ended, which are null if not known."""
        return {"finish": self.finish or None, "model_version": self.model_version or None}


def score_automatically(candidates: Iterable[Written], tokenize: str | None = None) -> list[Group]:
    groups: dict[tuple[str, str], dict[str, list[Written]]] = {}
    for each in candidates:
        groups.setdefault((each.task, each.item.split), {}).setdefault(each.system, []).append(each)
    # One for the whole report, so that its tables can be read side by side.
    items = {each.item for systems in groups.values() for written in systems.values() for each in written}
    tokenize = tokenize or tokeniser_for(text for item in items for text in item.references)
    in_order = sorted(groups, key=lambda key: (key[0], key[1] == "test", key[1]))
    return [
        {"task": task, "split": split, **_score_group(groups[task, split], tokenize)}
        for task, split in in_order
    ]


def _score_group(systems: dict[str, list[Written]], tokenize: str) -> Group:
    @cache
    def metric(items: tuple[Item, ...], most: int | None) -> Bleu:
        return Bleu([item.references[:most] for item in items], lowercase=True, tokenize=tokenize)

    scores: dict[str, Any] = {}
    by_candidate: list[tuple[float, float]] = []
    by_system: list[tuple[float, float]] = []
    for system, written in systems.items():
        written.sort(key=lambda each: each.item.key)
        items, texts = tuple(each.item for each in written), [each.text for each in written]
        images, multi = [item.image_key for item in items], metric(items, None)
        scores[system] = {
            "items": len(items),
            "finish": {
                name or "unknown": sum(each.finish == name for each in written) for name in (*FINISHES, "")
            },
            "single": metric(items, 1).judge(texts, images),
            "multi": multi.judge(texts, images),
            **{f"distinct_{order}": multi.distinct(texts, order) for order in (1, 2)},
        }
        if ratings := [each.rating for each in written if each.rating is not None]:
            pairs = zip(multi.each(texts), written, strict=True)
            by_candidate += [(bleu, each.rating) for bleu, each in pairs if each.rating is not None]
            by_system.append((scores[system]["multi"]["bleu"], fmean(ratings)))
    found = {"candidates": by_candidate, "systems": by_system}
    return {"systems": scores, "correlation": {level: correlation(pairs) for level, pairs in found.items()}}


def automatic_as_text(groups: Sequence[Group]) -> str:
    parts = [
        "\n".join([f"BLEU: {group_label(group)}", aligned(bleu_table(group, str)), *_remarks(group)])
        for group in groups
    ]
    return "\n\n".join([*parts, _method(groups)])


@replacing_together()
def write_automatic(groups: Sequence[Group], folder: Path) -> None:
    markdown, latex = ["# Automatic scores", _method(groups).replace("\n", "\n\n")], []
    for group in groups:
        table = markdown_table(bleu_table(group, markdown_text))
        markdown += [f"## {group_label(group).capitalize()}", table, *_remarks(group)]
        latex.append(
            latex_table(
                bleu_table(group, latex_text), f"{group_label(group).capitalize()}. {_method([group])}"
            )
        )
    texts = {
        "json": json.dumps({"bleu": groups, "format_version": BLEU_FORMAT}, indent=2, ensure_ascii=False),
        "csv": _as_csv(groups),
        "md": "\n\n".join(markdown),
        "tex": "\n".join(latex),
    }
    for ending, text in texts.items():
        with replacing(folder / f"bleu.{ending}") as file:
            file.write(text.rstrip().encode() + b"\n")


def describe_correlation(found: dict[str, Any], over: str) -> str:
    figures = f"Pearson {found['pearson']:.2f}, Spearman {found['spearman']:.2f}"
    return f"Correlation with people's ratings, over {found['n']:,} {over}: {figures}."


def group_label(group: Group) -> str:
    return ", ".join(filter(None, (group["task"], group["split"])))


def _columns(group: Group) -> list[str]:
    has_more = any("nrefs:1|" not in each["multi"]["signature"] for each in group["systems"].values())
    return list(_AGAINST) if has_more else ["single"]


def bleu_table(group: Group, escape: Callable[[str], str]) -> Table:
    columns = _columns(group)
    flaws = [name for name in _FLAWS if any(each["finish"][name] for each in group["systems"].values())]
    table = [
        [
            "System",
            "Items",
            *(_FLAWS[name] for name in flaws),
            *(_AGAINST[column].capitalize() for column in columns),
            "Distinct-1",
            "Distinct-2",
        ]
    ]
    for system, found in group["systems"].items():
        bleu = (f"{found[column]['bleu']:.2f} {interval(found[column])}" for column in columns)
        counts = (f"{count:,}" for count in (found["items"], *(found["finish"][name] for name in flaws)))
        table.append([escape(system), *counts, *bleu, *(f"{found[f'distinct_{n}']:.3f}" for n in (1, 2))])
    return table


def _remarks(group: Group) -> list[str]:
    remarks = [describe_correlation(found, level) for level, found in group["correlation"].items() if found]
    if group["split"] in ("train", "validation"):
        remarks.append("A system that was trained or tuned on this split has an advantage here.")
    if len({each["items"] for each in group["systems"].values()}) > 1:
        remarks.append(
            "These systems wrote for different items, so their scores are not strictly comparable."
        )
    return remarks


def _method(groups: Sequence[Group]) -> str:
    systems = (each for group in groups for each in group["systems"].values())
    signatures = dict.fromkeys(each[column]["signature"] for each in systems for column in _AGAINST)
    return "\n".join(
        ["BLEU, with 95% intervals from resampling the images. sacrebleu's signatures:", *signatures]
    )


def _as_csv(groups: Sequence[Group]) -> str:
    text, figures = io.StringIO(), ("bleu", "low", "high", "signature")
    writer = csv.writer(text)
    header = ["task", "split", "system", "items", "distinct_1", "distinct_2", "references", *figures]
    writer.writerow([*header, "cut", "refused"])
    for group in groups:
        for system, found in group["systems"].items():
            about = [group["task"], group["split"], defuse(system), found["items"]]
            about += [found["distinct_1"], found["distinct_2"]]
            flawed = [found["finish"][name] for name in _FLAWS]
            writer.writerows(
                [*about, column, *map(found[column].get, figures), *flawed] for column in _AGAINST
            )
    return "\ufeff" + text.getvalue()
