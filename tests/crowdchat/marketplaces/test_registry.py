import re
from pathlib import Path

import crowdchat
from crowdchat.marketplaces.registry import MARKETPLACES


def test_no_code_or_template_outside_a_marketplace_compares_with_its_name():
    root, names = Path(crowdchat.__file__).parent.parent, "|".join(MARKETPLACES)
    comparison = re.compile(rf"""(=|\bin [(\[{{].*) ?["']({names})["']""")
    files = [
        file
        for package in ("crowdchat", "lobby", "annotation", "evaluation")
        for file in (root / package).rglob("*")
        if file.suffix in (".py", ".html") and not {"marketplaces", "migrations"} & set(file.parts)
    ]
    assert len(files) > 300
    assert [file for file in files if comparison.search(file.read_text())] == []
