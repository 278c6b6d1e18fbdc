"""A chat model behind an OpenAI-compatible endpoint. Needs no torch."""

import base64
import io
import os
import time
from collections.abc import Sequence
from typing import Any

import httpx
from PIL import Image, ImageOps

from crowdchat.errors import InputError
from evaluation.baselines.items import Query
from evaluation.baselines.prompts import prompt_for, unquoted
from evaluation.baselines.settings import API_KEY_VARIABLE, VlmSettings

LONGEST_SIDE = 1024
TIMEOUT_SECONDS = 120
PAUSES = (1, 2, 4, 8, 16)  # seconds before each further try, unless the endpoint names its own
LONGEST_PAUSE = 60


class EndpointVlm:
    batch_size = 1  # an answer may have cost money, so it is stored before the next is asked for

    def __init__(self, name: str, settings: VlmSettings) -> None:
        self.name, self.settings, self._key = name, settings, os.environ.get(API_KEY_VARIABLE, "").strip()
        self._url = f"{settings.endpoint}/chat/completions"

    def generate(self, items: Sequence[Query]) -> list[str]:
        return [self.answer(prompt_for(self.settings, item), item.image) for item in items]

    def answer(self, prompt: str, image: Image.Image | None) -> str:
        shown = [{"type": "image_url", "image_url": {"url": _as_address(image)}}] if image else []
        content = [*shown, {"type": "text", "text": prompt}]
        usual = {"max_tokens": self.settings.max_new_tokens, "temperature": 0}
        fields = usual if self.settings.request is None else self.settings.request
        answer = self._post(fields | {"model": self.name, "messages": [{"role": "user", "content": content}]})
        try:
            choice = answer.json()["choices"][0]
            text = unquoted(choice["message"]["content"] or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure(f"sent no chat completion: {answer.text}", "check the address") from None
        if not text and choice.get("finish_reason") == "length":  # as a model that reasons first does
            raise self._failure("ran out of tokens before it wrote anything", "raise max_new_tokens")
        return text

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        for pause in (*PAUSES, None):
            try:
                answer = httpx.post(self._url, json=body, headers=headers, timeout=TIMEOUT_SECONDS)
            except httpx.TransportError as error:
                problem, asked = f"cannot be reached: {error}", ""
            else:
                if answer.is_success:
                    return answer
                problem, asked = (
                    f"answered {answer.status_code}: {answer.text}",
                    answer.headers.get("Retry-After", ""),
                )
                if answer.status_code in (401, 403):
                    raise self._failure(problem, f"set {API_KEY_VARIABLE} where the worker runs")
                if answer.status_code not in (408, 429) and not answer.is_server_error:
                    raise self._failure(
                        problem, "check the address, the model's name and the setting request"
                    )
            if pause is not None:
                time.sleep(min(LONGEST_PAUSE, int(asked)) if asked.isdecimal() else pause)
        raise self._failure(problem, "try again once it is back")

    def _failure(self, problem: str, remedy: str) -> InputError:
        problem = problem.replace(self._key, "[key]") if self._key else problem  # services echo a wrong key
        return InputError(f"{self._url} {' '.join(problem.split())[:300]}; {remedy}.")


def _as_address(image: Image.Image) -> str:
    photo, is_large = io.BytesIO(), max(image.size) > LONGEST_SIDE
    smaller = ImageOps.contain(image, (LONGEST_SIDE, LONGEST_SIDE)) if is_large else image
    smaller.save(photo, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(photo.getvalue()).decode()}"
