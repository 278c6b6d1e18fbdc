"""The documented commands, from the published VQG files to a rating page."""

import json
from itertools import zip_longest

import sacrebleu
from playwright.sync_api import expect

from annotation.models import Item
from tests.support.pages import enter, heading
from tests.support.processes import Server, run, run_json


def test_from_vqg_to_a_page_that_shows_the_candidates(
    database, outside_data, tiny_backbone, window, tmp_path
):
    vqg, small = (
        outside_data / "vqg",
        ("--set", f"backbone={tiny_backbone}", "--set", "hidden_size=16", "--set", "epochs=2"),
    )
    for file, split in (("coco_train_all.csv", "train"), ("coco_val_all.csv", "test")):
        run_json("import", "vqg", vqg / file, "--images", vqg / "images", "--split", split, "--no-fetch")
    assert (
        run_json("train", "v-gen", "--data", "vqg", "--task", "question", *small)["data"]["without_picture"]
        == 2243
    )
    printed = run(
        "generate",
        "v-gen",
        "--data",
        "vqg",
        "--task",
        "question",
        "--split",
        "test",
        "--out",
        tmp_path / "c.jsonl",
    ).stdout
    written = [json.loads(line) for line in (tmp_path / "c.jsonl").read_text().splitlines()]
    rows = map(json.loads, (vqg / "questions.jsonl").read_text().splitlines())
    asked = {str(row["image_id"]): row["questions"] for row in rows}
    references = list(zip_longest(*(asked[each["id"]] for each in written)))
    assert len(written) == 125
    assert (
        f"{sacrebleu.corpus_bleu([each['text'] for each in written], references, lowercase=True).score:.2f} ["
        in printed
    )

    made = run_json(
        "candidates", "v-gen", "v-ret", "--data", "vqg", "--sample", 1, *small, "--out", tmp_path / "ratings"
    )
    assert (made["state"], made["rating"]["items"]) == ("draft", 1)
    assert [job["attempt"] for job in made["candidates"]["jobs"]] == [1] * 4
    run_json("study", "launch", "ratings")
    item = Item.objects.get()
    shown = {system: option["text"] for option in item.content["options"] for system in option["systems"]}
    assert shown["v-gen"] == next(
        each["text"] for each in written if each["id"] == item.panels[0]["conversation"]
    )
    with Server("serve", log=tmp_path / "log") as server:
        page = window(f"{server.url}/join/ratings/")
        enter(page)
        expect(heading(page, "Item 1")).to_be_visible()
        page.wait_for_function("() => document.querySelector('#work img').naturalWidth > 0")
        assert {shown[system] for system in ("human", "v-gen", "v-ret")} <= set(
            page.locator("q").all_text_contents()
        )
        assert "v-gen" not in page.content()
