import base64
import io
from dataclasses import replace

import pytest
import torch
from PIL import Image
from pydantic import ValidationError

from crowdchat.errors import InputError
from evaluation.baselines import endpoint
from evaluation.baselines.endpoint import EndpointVlm
from evaluation.baselines.items import Query
from evaluation.baselines.prompts import prompt_for
from evaluation.baselines.settings import API_KEY_VARIABLE, VlmSettings
from evaluation.baselines.vlm import LocalVlm
from tests.support.chat_service import chat_service, completion

ITEM = Query(
    "c1", "response", "My {question} hat", "Is it red?", Image.new("RGB", (2048, 1024), "red"), "a.png"
)


def test_a_prompt_is_filled_once_and_loses_its_empty_lines():
    settings = VlmSettings(response_prompt='Said: {context}\nAsked: {question}\nReply as {"text": ...}')
    assert prompt_for(settings, ITEM) == 'Said: My {question} hat\nAsked: Is it red?\nReply as {"text": ...}'
    assert prompt_for(settings, replace(ITEM, context="")).startswith("Asked:")
    assert prompt_for(VlmSettings(response_prompt="Go on: {context}"), replace(ITEM, context="")) == "Go on: "


@pytest.mark.parametrize(
    "settings",
    [{"question_prompt": "{caption}"}, {"endpoint": "localhost:80"}, {"endpoint": "http://me:key@localhost"}],
)
def test_mistaken_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        VlmSettings(**settings)


def test_an_endpoint_is_sent_the_photo_and_prompt_and_tried_again_when_busy(monkeypatch):
    monkeypatch.setenv(API_KEY_VARIABLE, "sk-dummy")
    with chat_service((429, {}), (503, {}), completion(' "Yes, bright red." ')) as (url, requests):
        system = EndpointVlm("big-model", VlmSettings(endpoint=f"{url}/chat/completions/"))
        assert system.generate([ITEM]) == ["Yes, bright red."]
    [(path, key, body)] = requests[2:]
    photo, text = body.pop("messages")[0]["content"]
    assert (path, key) == ("/v1/chat/completions", "Bearer sk-dummy")
    assert body == {"model": "big-model", "max_tokens": 40, "temperature": 0}
    assert Image.open(io.BytesIO(base64.b64decode(photo["image_url"]["url"].split(",")[1]))).size == (
        1024,
        512,
    )
    assert "Is it red?" in text["text"]


def test_the_request_setting_replaces_the_usual_fields():
    with chat_service(completion(None)) as (url, requests):
        assert EndpointVlm("m", VlmSettings(endpoint=url, request={"seed": 1})).generate([ITEM]) == [""]
    assert (set(requests[0][2]), requests[0][1]) == ({"seed", "model", "messages"}, None)


@pytest.mark.parametrize(
    ("answer", "tries", "why"),
    [
        ((401, {"error": "Wrong key sk-dummy"}), 1, f"Wrong key \\[key\\].*set {API_KEY_VARIABLE}"),
        ((404, {"error": "no such model"}), 1, "404.*no such model"),
        ((200, {"hello": "world"}), 1, "no chat completion"),
        ((200, {"choices": [{"message": {"content": None}, "finish_reason": "length"}]}), 1, "out of tokens"),
        ((500, "overloaded"), len(endpoint.PAUSES) + 1, "500.*overloaded"),
    ],
)
def test_an_endpoints_failure_shows_its_cause_and_never_the_key(monkeypatch, answer, tries, why):
    monkeypatch.setenv(API_KEY_VARIABLE, "sk-dummy")
    with chat_service(answer) as (url, requests), pytest.raises(InputError, match=why):
        EndpointVlm("m", VlmSettings(endpoint=url)).generate([ITEM])
    assert len(requests) == tries


@pytest.fixture(scope="module")
def tiny_chat_model(tmp_path_factory):
    """LLaVA's architecture, with random weights."""
    import transformers as hf
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder = tmp_path_factory.mktemp("llava")
    words = ["[unk]", "<image>", "Is", "it", "red", *(f"w{n}" for n in range(40))]
    core = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[unk]"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=core, extra_special_tokens={"image_token": "<image>"}
    )
    template = "{% for part in messages[0].content %}{{ part.text or '<image>' }} {% endfor %}"
    hf.LlavaProcessor(
        hf.CLIPImageProcessorPil(size=28, crop_size=28),
        tokenizer,
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template,
    ).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    vision = hf.CLIPVisionConfig(**sizes, image_size=28, patch_size=14)
    text = hf.LlamaConfig(**sizes, vocab_size=len(words), initializer_range=1.0, eos_token_id=None)
    torch.manual_seed(0)
    config = hf.LlavaConfig(vision_config=vision, text_config=text, image_token_index=1)
    hf.LlavaForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def test_a_local_chat_model_answers_from_the_photo_and_the_prompt(tiny_chat_model):
    system = LocalVlm(tiny_chat_model, VlmSettings(response_prompt="{question}", max_new_tokens=8))
    others = [
        replace(ITEM, image=Image.new("RGB", (30, 30), "blue")),
        replace(ITEM, question="w1 <image> w2"),
    ]
    first, again, *different = system.generate([ITEM, ITEM, *others])
    assert first == again and first not in different
    assert 0 < len(first.split()) <= 8


def test_a_model_that_cannot_chat_is_refused(tiny_backbone):
    with pytest.raises(InputError, match="cannot be loaded as an image-and-text chat model"):
        LocalVlm(str(tiny_backbone), VlmSettings())
