"""Against a mock, whose answers are model-written after the vendors' documentation."""

import base64
import io
import traceback

import pytest
from PIL import Image

from crowdchat.corpus.outputs import Output
from crowdchat.errors import InputError
from evaluation.systems.baselines import endpoint
from evaluation.systems.baselines.endpoint import EndpointVlm
from evaluation.systems.baselines.items import Query
from evaluation.systems.baselines.settings import ApiKey, VlmSettings
from tests.support.chat_service import chat_service, completion

ITEM = Query("c1", "response", "My hat", "Is it red?", Image.new("RGB", (2048, 1024), "red"), "a.png")
SECRET = "sk-dummy/123"
VERSION = "mock-2026-01"


def ask(url, secret=SECRET, **settings):
    system = EndpointVlm("big-model", VlmSettings(endpoint=url, **settings), ApiKey(secret, "check the key"))
    return system.generate([ITEM])[0]


def test_an_endpoint_is_sent_the_photo_and_prompt_and_tried_again_when_busy():
    with chat_service((429, {}), (503, {}), completion("Yes, bright red.")) as (url, requests):
        output = ask(f"{url}/chat/completions/", system_prompt="Be kind about {context}.")
    assert output == Output("Yes, bright red.", "stop", VERSION)
    [request] = requests[2:]
    assert (request.path, request.key) == ("/v1/chat/completions", f"Bearer {SECRET}")
    system, user = request.body["messages"]
    assert system == {"role": "system", "content": "Be kind about My hat."}
    photo, text = user["content"]
    sent = Image.open(io.BytesIO(base64.b64decode(photo["image_url"]["url"].split(",")[1])))
    assert sent.size == (1024, 512)
    assert "Is it red?" in text["text"]


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({}, {}),
        ({"max_new_tokens": 90}, {"max_completion_tokens": 90}),
        ({"max_new_tokens": 90, "request": {"seed": 1}}, {"max_completion_tokens": 90, "seed": 1}),
        ({"max_new_tokens": 90, "request": {"max_tokens": 7}}, {"max_tokens": 7}),
        ({"request": {"temperature": 0, "model": "other", "stream": True}}, {"temperature": 0}),
    ],
)
def test_a_request_has_only_the_fields_that_were_set(settings, fields):
    with chat_service(completion("Yes.")) as (url, requests):
        ask(url, **settings)
    del requests[0].body["messages"]
    assert requests[0].body == {"model": "big-model", **fields}


@pytest.mark.parametrize(
    ("answer", "output"),
    [
        (completion('  "Yes."\n\n- red\r\n'), Output('  "Yes."\n\n- red\r\n', "stop", VERSION)),
        (completion("Yes, and", "length"), Output("Yes, and", "length", VERSION)),
        (completion("Yes, and", "model_length"), Output("Yes, and", "length", VERSION)),
        (completion(None, "length", reasoning_content="A hat"), Output("", "length", VERSION)),
        (completion("<think>A hat, or", "length"), Output("", "length", VERSION)),
        (completion("<think>A hat?</think>\n\nYes."), Output("Yes.", "stop", VERSION)),
        (completion("A hat?</think>Yes."), Output("Yes.", "stop", VERSION)),
        (completion(None, refusal="I cannot help."), Output("I cannot help.", "refusal", VERSION)),
        (completion(None, "content_filter"), Output("", "refusal", VERSION)),
        (completion("Yes, it", "content_filter"), Output("Yes, it", "refusal", VERSION)),
        ((200, {"choices": [{"finish_reason": "content_filter"}]}), Output("", "refusal")),
        ((400, {"error": {"code": "content_filter", "message": "Filtered."}}), Output("", "refusal")),
        (completion([{"type": "refusal", "refusal": "No."}]), Output("No.", "refusal", VERSION)),
        (
            completion(
                [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "A hat?"}]},
                    {"type": "text", "text": "Yes,"},
                    {"type": "text", "text": " red."},
                ]
            ),
            Output("Yes, red.", "stop", VERSION),
        ),
        (completion("Yes.", None, model=None), Output("Yes.")),
        (completion("Yes.", model="/home/ann/tiny.gguf"), Output("Yes.", "stop", "tiny.gguf")),
        (completion("Yes.", model="org/tiny"), Output("Yes.", "stop", "org/tiny")),
    ],
)
def test_an_answer_is_read_with_how_it_ended(answer, output):
    with chat_service(answer) as (url, _):
        assert ask(url) == output


@pytest.mark.parametrize(
    ("answer", "tries", "why"),
    [
        ((401, {"error": f"Wrong key {SECRET}"}), 1, r"Wrong key \[key\].*check the key"),
        ((401, b'{"error": "Wrong key sk-dummy\\/123"}'), 1, r"Wrong key \[key\]"),
        ((400, {"error": "API key not valid"}), 1, "check the key"),
        ((404, {"error": "no such model"}), 1, "404.*no such model"),
        ((200, {"error": f"No credit on {SECRET}"}), 1, r"no chat completion.*No credit on \[key\]"),
        ((200, b"<html>Welcome</html>"), 1, "no chat completion"),
        (completion("Yes, and", "error"), 1, "broke its answer off"),
        ((500, "overloaded"), endpoint.RETRIES + 1, "500.*overloaded"),
    ],
)
def test_a_failure_shows_its_cause_and_never_the_key(answer, tries, why):
    with chat_service(answer) as (url, requests), pytest.raises(InputError, match=why) as failure:
        ask(url)
    assert len(requests) == tries
    assert "sk-dummy" not in "".join(traceback.format_exception(failure.value))


def test_a_redirect_takes_neither_the_key_nor_the_photo_elsewhere():
    with (
        chat_service(completion("Yes.")) as (elsewhere, arrived),
        chat_service((307, {}, {"Location": f"{elsewhere}/chat/completions"})) as (url, _),
        pytest.raises(InputError, match="redirects are not followed"),
    ):
        ask(url)
    assert arrived == []


@pytest.mark.parametrize("secret", ["", SECRET])
def test_the_client_takes_nothing_from_its_own_variables(monkeypatch, secret):
    with (
        chat_service(completion("No.")) as (other, strayed),
        chat_service(completion("Yes.")) as (url, requests),
    ):
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-Key: ambient\nHost: ambient")
        monkeypatch.setenv("OPENAI_BASE_URL", other)
        ask(url, secret)
    assert (strayed, requests[0].key) == ([], f"Bearer {secret}" if secret else None)
    assert "ambient" not in str(requests[0])
