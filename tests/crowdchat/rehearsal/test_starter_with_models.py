import json
import re

from tests.support.processes import run_json


def test_the_starter_study_runs_through_its_own_models_to_their_ratings(tmp_path, tiny_backbone):
    file = tmp_path / "pilot/study.toml"
    run_json("init", file.parent)
    text = re.sub(r"^# (\[candidates\]|systems = |\[rating\])", r"\1", file.read_text(), flags=re.MULTILINE)
    small = f'settings = {{ backbone = "{tiny_backbone}", hidden_size = 16, epochs = 2 }}'
    file.write_text(text.replace("\nsystems = ", f"\n{small}\nsystems = "))
    result = run_json("rehearse", file, "--chats", 20, "--stages", "all", "--out", tmp_path / "out")
    assert {"t-gen", "vt-rnn-gen", "vt-ret", "human"} <= set(result["systems"])
    bleu = json.loads((tmp_path / "out/results/bleu.json").read_bytes())["bleu"]
    assert {group["task"] for group in bleu if "vt-ret" in group["systems"]} == {"question", "response"}
