"""The Visual Dialog network: three encoders, their fusion, and two decoders."""

import torch
from torch import Tensor, nn

from evaluation.systems.baselines.network import Decoder, ImageEncoder, RecurrentEncoder, Tokens
from evaluation.systems.baselines.settings import REGIONS_ACROSS


class RegionAttention(nn.Module):
    """The text decides where in the picture to look."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.zeros(REGIONS_ACROSS**2, size))
        self.query, self.key = nn.Linear(2 * size, size), nn.Linear(size, size)

    def forward(self, regions: Tensor, text: Tensor) -> Tensor:
        regions = regions + self.places
        seen = nn.functional.scaled_dot_product_attention(
            self.query(text)[:, None], self.key(regions), regions
        )
        return seen[:, 0]


class DialogNetwork(nn.Module):
    """`features` is an image's whole width, regions and all; 0 for a network that is blind."""

    def __init__(self, words: int, features: int, attends: bool, size: int, dropout: float) -> None:
        super().__init__()
        self.region_width = features // REGIONS_ACROSS**2 if attends else features
        self.image = ImageEncoder(self.region_width, size, dropout) if features else None
        self.history, self.question = (RecurrentEncoder(words, size, dropout) for _ in range(2))
        self.attention = RegionAttention(size) if attends else None
        self.dropout, self.fusion = nn.Dropout(dropout), nn.Linear((3 if features else 2) * size, size)
        self.options, self.ranking = RecurrentEncoder(words, size, dropout), nn.Linear(size, size)
        self.decoder = Decoder(words, size, dropout)

    def forward(self, features: Tensor, histories: Tokens, questions: Tokens) -> Tensor:
        """One vector for each round, which both decoders start from."""
        parts = [text := torch.cat([self.history(histories), self.question(questions)], 1)]
        if self.image and self.attention:
            parts.append(
                self.attention(self.image(features.view(len(features), -1, self.region_width)), text)
            )
        elif self.image:
            parts.append(self.image(features))
        return torch.tanh(self.fusion(self.dropout(torch.cat(parts, 1))))

    def match(self, contexts: Tensor, encoded_options: Tensor, places: Tensor) -> Tensor:
        """Scores for each round's options, which `places` picks from those encoded. -1 pads a short list."""
        scores = torch.einsum("rs,ros->ro", self.ranking(contexts), encoded_options[places])
        return scores.masked_fill(places < 0, -torch.inf)
