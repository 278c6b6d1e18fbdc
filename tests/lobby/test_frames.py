import json
from contextlib import suppress
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from crowdchat.errors import Refusal
from crowdchat.runtime.db.notify import encode_notice
from crowdchat.runtime.web.rates import TokenBucket
from lobby.frames import ReportFrame, parse_frame
from lobby.models import Report
from tests.support.hostile import FRAME_FIELDS, FRAME_TYPES, json_values


@given(st.sampled_from(FRAME_TYPES), st.dictionaries(st.sampled_from(FRAME_FIELDS), json_values))
def test_any_frame_is_understood_or_refused(type, fields):
    with suppress(Refusal):
        assert parse_frame(json.dumps({"type": type, **fields})).type == type


def test_the_socket_takes_the_reasons_that_the_page_offers():
    assert list(get_args(ReportFrame.model_fields["reason"].annotation)) == Report.Reason.values


def test_the_rate_limit_allows_a_burst_and_then_the_rate():
    bucket = TokenBucket(rate=10, size=30, now=0)
    assert sum(bucket.take(0) for _ in range(40)) == 30
    assert not bucket.flooded
    assert sum(bucket.take(1) for _ in range(40)) == 10
    bucket.take(1)
    assert bucket.flooded


@given(st.text(max_size=50), st.integers(1, 5000))
def test_a_notice_always_fits_postgresqls_limit(piece, times):
    assert len(encode_notice(["chat:1", "chat:2"], {"type": "turn", "text": piece * times}).encode()) < 8000
