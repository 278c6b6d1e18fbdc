"""Makes a home in the current folder with a little of everything that the first release could store.

It runs on that release's code, whose bots know that release's pages. What the release read out of the home
goes into the folder `then`.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from crowdchat.runtime.bootstrap import open_home
from tests.support.forks import run_forked
from tests.support.released import CHATS, EXPORTS, MODEL

_OWN_SYSTEM = """
class Parrot:
    seats = ["answerer"]

    def generate(self, items):
        return [f"{item.context[:10]}, you say?" for item in items]

    def reply(self, chat):
        return f"Answer {len(chat.turns)}"
"""
_FRAMES = "frame,slots\nTravel,Goal; Source\n"
_STUDIES = {
    "igc": """
        [chat]
        target_conversations = 8
        uses_per_image = 2
        [splits]
        train = 0.3
        [best]
        answers_per_item = 2
        keep_share = 0.75
        [references]
        answers_per_item = 1
        [candidates]
        systems = ["mine.py:Parrot", { system = "t-gen", hidden_size = 16, epochs = 2, beam_size = 2 }]
        [rating]
        answers_per_item = 3
        criteria = ["Fit", "Fluency"]
        filter = "paper"
        [context]
        answers_per_item = 2
        [frames]
    """,
    "visdial": """
        [chat]
        protocol = "visdial"
        rounds = 2
        target_conversations = 4
        [chat.models]
        systems = ["mine.py:Parrot"]
        share = 0.5
        [relevance]
        answers_per_item = 2
    """,
    "search": """
        [chat]
        protocol = "search"
        rounds = 2
        target_conversations = 2
        [relative]
        sample = 3
    """,
}
# Never launched, so its endpoint is never called.
_DRAFT = """
    images = "../igc/images"
    [chat.models]
    systems = [{ system = "vlm", model = "some-model", endpoint = "http://127.0.0.1:9/v1" }]
"""


def command(*arguments):
    done = run_forked([*map(str, arguments), "--json"], Path.cwd(), "", dict(os.environ), 600)
    assert done.returncode == 0, done.stderr + done.stdout
    return json.loads(done.stdout)


async def chat(door, answers, chats):
    """Returns the link of one more worker, who stays in the lobby."""
    from crowdchat.rehearsal.diary import Diary

    from crowdchat.rehearsal.bots import work_study
    from crowdchat.rehearsal.client import enter, patient_http

    async with patient_http() as http:
        link = await enter(http, door.url, answers)
    await work_study(door, answers, chats, 0, Diary(), lambda *_: None)
    return link


def work(name, url):
    from crowdchat.rehearsal.doors import Door

    from crowdchat.rehearsal.annotators import Workforce
    from crowdchat.rehearsal.stages import work_stages
    from crowdchat.studies.models import Study

    door = Door(f"{url}/join/{name}/")
    link = asyncio.run(chat(door, [], CHATS[name]))
    work_stages(Study.objects.get(name=name), Workforce(0), door)
    return link.removeprefix(url)


def make(url):
    for name, sections in _STUDIES.items():
        command("init", name, "--protocol", name)
        for file, text in {"study.toml": sections, "mine.py": _OWN_SYSTEM, "frames.csv": _FRAMES}.items():
            Path(name, file).write_text(text)
        command("study", "create", name)
        command("study", "launch", name, "--stage", "all")
        link = work(name, url)
        command("report", name, "--out", f"then/{name}")
        command("pay", name, "--sheet", f"then/{name}-payouts.csv")
    command("pay", "igc", "--mark-paid", "then/igc-payouts.csv", "--all")
    Path("draft").mkdir()
    Path("draft/study.toml").write_text(_DRAFT)
    command("study", "create", "draft")
    command("model", "export", MODEL, "--out", f"then/{MODEL}.safetensors")
    command("generate", MODEL, "--data", "igc", "--task", "question", "--out", "then/candidates.jsonl")
    command("release", "igc", "--out", "then/release")
    for file, arguments in EXPORTS.items():
        command("export", *arguments, "--out", f"then/{file}")
    status = {name: command("study", "status", name) for name in (*CHATS, "draft")}
    command("backup", "backup.zip")
    return {"link": link, "status": status, "source": sys.modules["crowdchat"].__file__}


if __name__ == "__main__":
    with open_home():
        print(json.dumps(make(sys.argv[1])))
