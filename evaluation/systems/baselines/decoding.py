"""Greedy and beam search. Neither writes <UNK>, <UTT> or nothing at all."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import torch
from torch import Tensor

from evaluation.systems.baselines.network import Decoder
from evaluation.systems.baselines.words import END, SPECIALS

# Hypotheses times words in one step. On a CPU, few enough for the scores to stay in its cache.
SCORES_AT_ONCE = {"cpu": 5_000_000, "cuda": 100_000_000}
_NEVER = -torch.inf


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    log_probability: float  # with its <EOS>


class Search:
    def __init__(self, decoder: Decoder, max_tokens: int) -> None:
        self.max_tokens, self._output = max_tokens, decoder.output
        gru = dict(decoder.gru.named_parameters())
        self._state_weight, self._state_bias = gru["weight_hh_l0"], gru["bias_hh_l0"]
        with torch.no_grad():  # what a word adds to the gates depends on nothing else, so it is looked up
            self._word_gates = torch.addmm(gru["bias_ih_l0"], decoder.embedding.weight, gru["weight_ih_l0"].T)
        self._words = len(self._word_gates)
        self._scores_at_once = SCORES_AT_ONCE[self._word_gates.device.type]
        self._buffers = self._word_gates.new_empty(2, 0, self._words)

    @torch.no_grad()
    def greedy(self, states: Tensor) -> list[tuple[int, ...]]:
        found = []
        for part in torch.split(states, max(1, self._scores_at_once // self._words)):
            written = torch.full((len(part), 1), END, device=part.device)
            for length in range(self.max_tokens):
                part, scores = self._step(part, written[:, -1])
                scores[:, (1 if length else 0) : len(SPECIALS)] = _NEVER
                written = torch.cat([written, scores.argmax(1, keepdim=True)], 1)
                if (written[:, 1:] == END).any(1).all():
                    break
            found += [_until_end(row) for row in written[:, 1:].tolist()]
        return found

    @torch.no_grad()
    def beam(self, states: Tensor, width: int, n_best: int) -> list[list[Hypothesis]]:
        """Each context's most probable full hypotheses, best first."""
        parts = torch.split(states, max(1, self._scores_at_once // (self._words * width)))
        return [found for part in parts for found in self._beam(part, width, n_best)]

    @torch.no_grad()
    def are_cut(self, states: Tensor, texts: Sequence[tuple[int, ...]]) -> list[bool]:
        """Whether each text has reached `max_tokens` where the model would rather have gone on."""
        full, cut = [row for row, text in enumerate(texts) if len(text) == self.max_tokens], set()
        if full:
            states = states[full]
            for words in torch.tensor([(END, *texts[row]) for row in full], device=states.device).T:
                states, scores = self._step(states, words)
            goes_on = scores[:, len(SPECIALS) :].amax(1) > scores[:, END]
            cut = set(compress(full, goes_on.tolist()))
        return [row in cut for row in range(len(texts))]

    def _beam(self, states: Tensor, width: int, n_best: int) -> list[list[Hypothesis]]:
        count, device = len(states), states.device
        full_scores = states.new_full((count, n_best), _NEVER)
        full = torch.full((count, n_best, self.max_tokens), END, device=device)
        # The contexts still being searched, and for each its partial hypotheses.
        active = torch.arange(count, device=device)
        partial, scores, states = full[:, :1].clone(), states.new_zeros(count, 1), states[:, None]
        for length in range(self.max_tokens + 1):
            rows = torch.arange(len(active), device=device)[:, None]
            states, extended = self._step(states.flatten(0, 1), partial[:, :, max(length - 1, 0)].flatten())
            states, extended = states.view(*scores.shape, -1), extended.view(*scores.shape, -1)
            extended += scores[:, :, None]
            if length:
                full_scores[active], kept = torch.cat([full_scores[active], extended[:, :, END]], 1).topk(
                    n_best
                )
                full[active] = torch.cat([full[active], partial], 1)[rows, kept]
            if length == self.max_tokens:
                break
            extended[:, :, : len(SPECIALS)] = _NEVER
            scores, chosen = extended.flatten(1).topk(
                min(width, scores.shape[1] * (self._words - len(SPECIALS)))
            )
            parents = chosen // self._words
            partial, states = partial[rows, parents], states[rows, parents]
            partial[:, :, length] = chosen % self._words
            hopeful = scores[:, 0] > full_scores[active, -1]  # a score only ever falls
            if not hopeful.all():
                active, partial, scores, states = (
                    each[hopeful] for each in (active, partial, scores, states)
                )
            if not len(active):
                break
        return [
            [
                Hypothesis(_until_end(tokens), score)
                for tokens, score in zip(*each, strict=True)
                if score > _NEVER
            ]
            for each in zip(full.tolist(), full_scores.tolist(), strict=True)
        ]

    def _step(self, states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        """One step of the GRU: its next states, and every word's log probability until the next call."""
        if self._buffers.shape[1] < len(states):  # fresh memory at every step would cost a third of the time
            self._buffers = states.new_empty(2, len(states), self._words)
        logits, scores = self._buffers[:, : len(states)]
        reset, update, new = self._word_gates.index_select(0, words).chunk(3, 1)
        from_state = torch.addmm(self._state_bias, states, self._state_weight.T).chunk(3, 1)
        new.addcmul_(reset.add_(from_state[0]).sigmoid_(), from_state[2]).tanh_()
        states = torch.lerp(new, states, update.add_(from_state[1]).sigmoid_())
        torch.addmm(self._output.bias, states, self._output.weight.T, out=logits)
        return states, torch.log_softmax(logits, 1, out=scores)


def _until_end(tokens: list[int]) -> tuple[int, ...]:
    return tuple(tokens[: tokens.index(END)] if END in tokens else tokens)
