import asyncio
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crowdchat.corpus.commands import private_urls_option
from crowdchat.errors import InputError
from crowdchat.runtime.bootstrap import open_home
from crowdchat.runtime.home import Home
from crowdchat.runtime.terminal import counted, json_option, progress, report
from crowdchat.studies.commands import importing_images, study_file_argument

if TYPE_CHECKING:
    from crowdchat.rehearsal.bots import Diary
    from crowdchat.studies.models import Study

# Each of these would point the rehearsal at something real.
_REAL_SERVICES = ("DATABASE_URL", "CELERY_BROKER_URL", "CROWDCHAT_S3_BUCKET", "CROWDCHAT_PUBLIC_URL")


@click.command()
@study_file_argument
@click.option(
    "--chats", type=click.IntRange(1, 1_000_000), required=True, help="Replaces the study's target."
)
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, help="The folder for conversations.jsonl."
)
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds what the bots write and choose.")
@private_urls_option
@json_option
def rehearse(
    study_file: Path, chats: int, out: Path, seed: int, allow_private_urls: bool, as_json: bool
) -> None:
    """Have bots work a study on a real server with a throwaway database, then check the export."""
    with _throwaway_home() as home:
        from crowdchat.corpus.exporting import export_dataset
        from crowdchat.rehearsal.audit import audit

        study = _open_study(study_file, chats, allow_private_urls)
        _make_folder(out)
        began = time.monotonic()
        diary, failure = _send_bots(study, home, chats, seed)
        seconds = round(time.monotonic() - began, 1)
        export_dataset(study.dataset, "jsonl", out / "conversations.jsonl")
        export_dataset(study.dataset, "jsonl", everything := home.path / "all.jsonl", status="all")
        with everything.open(encoding="utf-8") as lines:
            found = audit(diary.acknowledged, map(json.loads, lines))
        cap = study.version.values["chat"]["chats_per_worker"]

    is_sound = (
        found.chats_completed == chats
        and not (found.turns_lost or found.turns_duplicated or found.chats_garbled)
        and found.most_chats_by_one_worker <= (cap or chats)
    )
    data: dict[str, Any] = asdict(found) | {
        "workers": len(diary.completion_codes),
        "faults": {},
        "seconds": seconds,
    }
    report(
        as_json,
        data | {"passed": is_sound and not failure},
        f"{counted(data['workers'], 'bot')} completed {counted(found.chats_completed, 'chat')} "
        f"in {seconds} s.\n"
        f"Turns: {found.turns_acknowledged:,} acknowledged, {found.turns_lost} lost, "
        f"{found.turns_duplicated} doubled.\n"
        f"Most chats by one worker: {found.most_chats_by_one_worker} (cap: {cap or 'none'}).\n"
        f"Wrote {out / 'conversations.jsonl'}.",
    )
    if failure or not is_sound:
        raise click.ClickException(
            f"The rehearsal failed: {failure or 'the export is not what the bots sent'}."
        )


@contextmanager
def _throwaway_home() -> Iterator[Home]:
    for name in _REAL_SERVICES:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="crowdchat-rehearsal-") as folder:
        os.environ["CROWDCHAT_HOME"] = folder
        with open_home() as home:
            yield home


def _open_study(study_file: Path, chats: int, allow_private_urls: bool) -> "Study":
    from crowdchat.studies.actions.lifecycle import create_study, move_study, update_study
    from crowdchat.studies.models import Study
    from crowdchat.studies.studyfile import load_study_file

    with importing_images(allow_private_urls) as (options, _):
        # As written first, so that whatever would stop the real study stops its rehearsal.
        study = create_study(load_study_file(study_file), options, Study.Purpose.REHEARSAL)
        overrides = {"chat.target_conversations": chats, "chat.practice_bot_after_seconds": None}
        try:
            update_study(study, load_study_file(study_file, overrides), options)
        except InputError as error:
            raise InputError(
                re.sub(r"chat\.target_conversations|the target", "--chats", str(error))
            ) from error
    return move_study(study, "launch")


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{out} cannot be used as a folder ({error.strerror}); choose another --out."
        ) from error


def _send_bots(study: "Study", home: Home, chats: int, seed: int) -> tuple["Diary", str]:
    """The bots' record, and what stopped them if anything did."""
    import httpx
    from websockets import WebSocketException

    from crowdchat.rehearsal.bots import Diary, work_study
    from crowdchat.rehearsal.client import UnexpectedAnswer
    from crowdchat.runtime.supervisor import listen, supervise
    from crowdchat.studies.links import join_url

    answers = [question.choices.index(question.answer) for question in study.version.settings.quiz.questions]
    with listen("127.0.0.1", 0) as listener, supervise(listener, web_processes=1) as server:
        home.remember_address(server.local_url)
        diary = Diary()
        try:
            with progress("Chats") as on_progress:
                asyncio.run(work_study(join_url(study), answers, chats, seed, diary, on_progress))
        except (UnexpectedAnswer, httpx.HTTPError, WebSocketException, OSError) as error:
            return diary, str(error) or type(error).__name__
    return diary, ""
