import pytest

from crowdchat.errors import InputError
from evaluation.scoring.aligned_files import read_aligned
from tests.support.world import write_files


def test_a_table_is_not_scored_as_lines_of_text(tmp_path):
    line = '{"id": "c1", "text": "Who?"}'
    write_files(tmp_path, {"out.jsonl": line, "out.txt": line})
    with pytest.raises(InputError, match="is a table, and not plain text"):
        read_aligned([tmp_path / "out.jsonl"])
    assert read_aligned([tmp_path / "out.txt"]) == [[line]]  # a model may well write JSON
