"""Opening a release with the tools that its readers use. They run offline, with their own cache."""

import json
import subprocess
import sys

from tests.support.processes import environment

_READER = """
import json, sys
import datasets, mlcroissant
from huggingface_hub import DatasetCard

folder = sys.argv[1]
described = mlcroissant.Dataset(f"{folder}/croissant.json")
card = DatasetCard.load(f"{folder}/README.md").data.to_dict()
loaded = {each["config_name"]: datasets.load_dataset(folder, each["config_name"]) for each in card["configs"]}
splits, sets = loaded["default"].values(), described.metadata.record_sets
print(json.dumps({
    "card": card,
    "datasets": {name: rows.num_rows for name, rows in loaded.items()},
    "first_turns": {row["id"]: row["turns"][0]["text"] for split in splits for row in split},
    "croissant": {each.uuid: len(list(described.records(each.uuid))) for each in sets},
}))
"""


def open_elsewhere(folder, cache):
    assert subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder).returncode == 0
    offline = environment(HF_HOME=cache, CROISSANT_CACHE=cache, HF_HUB_OFFLINE=1, HF_DATASETS_OFFLINE=1)
    done = subprocess.run([sys.executable, "-P", "-c", _READER, folder], env=offline, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def conversations_in(folder):
    lines = (line for path in sorted(folder.glob("data/*.jsonl")) for line in path.read_bytes().splitlines())
    return list(map(json.loads, lines))


def results_in(folder):
    wanted = ("candidates.", "ratings.", "answers/", "scores.json", "tables/scores", "tables/bleu")
    return {name: data for name, data in contents(folder).items() if name.startswith(wanted)}
