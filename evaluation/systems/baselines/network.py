"""The paper's generators: an encoder makes the first state of a one-layer GRU, which writes."""

from collections.abc import Sequence
from itertools import accumulate, chain, repeat

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from evaluation.systems.baselines.words import END

Tokens = Sequence[Sequence[int]]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _pack(sequences: Tokens, device: torch.device) -> PackedSequence:
    packed = pack_sequence([torch.tensor(each) for each in sequences], enforce_sorted=False)
    return packed.to(device)  # type: ignore[arg-type]


def _gru(size: int) -> nn.GRU:
    """Its units start out remembering for 2 to 10 words.

    As torch makes them they forget half at each word, and the context fades before it can be learned from.
    """
    gru = nn.GRU(size, size)
    with torch.no_grad():
        gru.get_parameter("bias_hh_l0")[size : 2 * size].uniform_(1, 9).log_()  # the update gate's
    return gru


def _run(gru: nn.GRU, packed: PackedSequence, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Every step's state, packed, and each sequence's last.

    On a CPU, torch's own backward pass takes time in the square of the longest sequence's length.
    """
    if packed.data.is_cuda or not torch.is_grad_enabled():
        outputs, last = gru(packed, None if states is None else states[None])
        return outputs.data, last[0]
    weights, sizes = dict(gru.named_parameters()), packed.batch_sizes.tolist()
    state = (
        packed.data.new_zeros(sizes[0], gru.hidden_size) if states is None else states[packed.sorted_indices]
    )
    steps, ended = [], []
    for gates in torch.split(
        torch.addmm(weights["bias_ih_l0"], packed.data, weights["weight_ih_l0"].T), sizes
    ):
        if len(gates) < len(state):
            state, done = torch.split(state, [len(gates), len(state) - len(gates)])
            ended.append(done)
        reset, update, new = gates.chunk(3, 1)
        own = torch.addmm(weights["bias_hh_l0"], state, weights["weight_hh_l0"].T).chunk(3, 1)
        new = torch.tanh(new + torch.sigmoid(reset + own[0]) * own[2])
        steps.append(state := torch.lerp(new, state, torch.sigmoid(update + own[1])))
    return torch.cat(steps), torch.cat([state, *reversed(ended)])[packed.unsorted_indices]


class ImageEncoder(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, features: int, size: int, dropout: float) -> None:
        super().__init__()
        # Backbones differ a hundredfold in scale, and one learning rate has to suit them all.
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(()))
        self.dropout, self.linear = nn.Dropout(dropout), nn.Linear(features, size)

    def calibrate(self, sample: Tensor) -> None:
        self.centre.copy_(sample.mean(0))
        self.spread.fill_(float((sample - sample.mean(0)).square().mean().sqrt()) or 1.0)

    def forward(self, features: Tensor) -> Tensor:
        return torch.tanh(self.linear(self.dropout((features - self.centre) / self.spread)))


class BagEncoder(nn.Module):
    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.bag = nn.EmbeddingBag(words, size, mode="mean")

    def forward(self, texts: Tokens) -> Tensor:
        device = self.bag.weight.device
        starts = torch.tensor([0, *accumulate(map(len, texts[:-1]))], device=device)
        return torch.tanh(self.bag(torch.tensor(list(chain(*texts)), device=device), starts))


class RecurrentEncoder(nn.Module):
    def __init__(self, words: int, size: int, dropout: float) -> None:
        super().__init__()
        self.embedding, self.dropout = nn.Embedding(words, size), nn.Dropout(dropout)
        self.gru = _gru(size)

    def forward(self, texts: Tokens) -> Tensor:
        device = self.embedding.weight.device
        if len(texts) == 1 and not self.training:  # as in a live chat, where packing is a third of the time
            last: Tensor = self.gru(self.embedding(torch.tensor(texts[0], device=device)))[1]
            return last
        packed = _pack(texts, device)
        return _run(self.gru, packed._replace(data=self.dropout(self.embedding(packed.data))))[1]


class Decoder(nn.Module):
    def __init__(self, words: int, size: int, dropout: float) -> None:
        super().__init__()
        self.embedding, self.dropout = nn.Embedding(words, size), nn.Dropout(dropout)
        self.gru = _gru(size)
        self.output = nn.Linear(size, words)

    def forward(self, states: Tensor, texts: Tokens) -> tuple[Tensor, Tensor]:
        """The loss of every token of `texts`, each closed by <EOS>, and those tokens."""
        return self._losses(states, texts)[:2]

    def log_probabilities(self, states: Tensor, texts: Tokens) -> Tensor:
        losses, _, owners = self._losses(states, texts)
        return -losses.new_zeros(len(texts)).index_add(0, owners, losses)

    def _losses(self, states: Tensor, texts: Tokens) -> tuple[Tensor, Tensor, Tensor]:
        steps = [
            list(zip([END, *text], [*text, END], repeat(n), strict=False)) for n, text in enumerate(texts)
        ]
        packed = _pack(steps, states.device)  # type: ignore[arg-type]
        read, wanted, owners = packed.data.unbind(1)
        outputs = _run(self.gru, packed._replace(data=self.dropout(self.embedding(read))), states)[0]
        logits = self.output(self.dropout(outputs))
        return nn.functional.cross_entropy(logits, wanted, reduction="none"), wanted, owners


class Network(nn.Module):
    """`features` is 0 for t-gen, and `reads_text` is empty for v-gen."""

    def __init__(self, words: int, features: int, reads_text: str, size: int, dropout: float) -> None:
        super().__init__()
        self.image = ImageEncoder(features, size, dropout) if features else None
        self.text: nn.Module | None = None
        if reads_text:
            self.text = (
                BagEncoder(words, size) if reads_text == "bag" else RecurrentEncoder(words, size, dropout)
            )
        self.fusion = nn.Linear(2 * size, size) if features and reads_text else None
        self.decoder = Decoder(words, size, dropout)

    def forward(self, features: Tensor, texts: Tokens) -> Tensor:
        """The decoder's first state for each context."""
        parts: list[Tensor] = [self.image(features)] if self.image else []
        parts += [self.text(texts)] if self.text else []
        return torch.tanh(self.fusion(torch.cat(parts, 1))) if self.fusion else parts[0]
