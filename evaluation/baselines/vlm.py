"""Any Hugging Face chat model that takes images and text."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from evaluation.baselines.hub import loading
from evaluation.baselines.items import Query
from evaluation.baselines.network import best_device
from evaluation.baselines.prompts import prompt_for, unquoted
from evaluation.baselines.settings import VlmSettings


class LocalVlm:
    batch_size = 1  # padding would make an answer depend on the items beside it

    def __init__(self, name: str, settings: VlmSettings) -> None:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        self.settings, device = settings, best_device()
        dtype = torch.float32 if device.type == "cpu" else "auto"
        with loading(name, "an image-and-text chat model", "check the name and the connection"):
            self.model: Any = AutoModelForImageTextToText.from_pretrained(
                name, dtype=dtype, trust_remote_code=False
            )
            self.processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)  # type: ignore[no-untyped-call]
        self.model.to(device)
        if hasattr(self.processor.image_processor, "do_image_splitting"):  # tiles take many times as long
            self.processor.image_processor.do_image_splitting = False

    def generate(self, items: Sequence[Query]) -> list[str]:
        return [self.answer(prompt_for(self.settings, item), item.image) for item in items]

    def answer(self, prompt: str, image: Image.Image | None) -> str:
        tokenizer = self.processor.tokenizer
        for token in {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab()}:
            if len(token.strip()) > 1:  # a worker's "<image>" is text, and not a second image
                prompt = prompt.replace(token, f"{token[0]} {token[1:]}")
        content = [*([{"type": "image", "image": image}] if image else []), {"type": "text", "text": prompt}]
        inputs = self.processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self.model.device, self.model.dtype)
        written = self.model.generate(**inputs, max_new_tokens=self.settings.max_new_tokens, do_sample=False)[
            0
        ]
        if not self.model.config.is_encoder_decoder:
            written = written[inputs["input_ids"].shape[1] :]
        return unquoted(self.processor.decode(written, skip_special_tokens=True))
