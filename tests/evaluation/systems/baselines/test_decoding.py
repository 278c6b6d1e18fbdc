from itertools import product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.systems.baselines import decoding
from evaluation.systems.baselines.decoding import Search
from evaluation.systems.baselines.network import Decoder, Network
from evaluation.systems.baselines.words import END, NEXT_TURN, SPECIALS, UNKNOWN

pytestmark = pytest.mark.models
SIZE = 8


def sharp_decoder(seed, words):
    torch.manual_seed(seed)
    decoder = Decoder(len(SPECIALS) + words, SIZE, 0).double().eval().requires_grad_(False)
    decoder.output.weight *= 8
    return decoder


def log_probability(decoder, state, tokens):
    """Through torch's own GRU, as in training."""
    return -float(decoder(state[None], [tokens])[0].sum())


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000), words=st.integers(1, 3), longest=st.integers(1, 4), n_best=st.integers(1, 10)
)
def test_a_wide_beam_finds_what_exhaustive_search_does(seed, words, longest, n_best):
    decoder, state = sharp_decoder(seed, words), torch.randn(SIZE).double()
    every = [each for length in range(1, longest + 1) for each in product(range(3, 3 + words), repeat=length)]
    scores = {tokens: log_probability(decoder, state, tokens) for tokens in every}
    best = sorted(every, key=scores.get, reverse=True)[:n_best]
    [found] = Search(decoder, longest).beam(state[None], words**longest, n_best)
    assert [each.tokens for each in found] == best
    assert [each.log_probability for each in found] == pytest.approx([scores[tokens] for tokens in best])


def plain_beam(decoder, state, width, longest):
    def so_far(tokens):
        return -float(decoder(state[None], [tokens])[0][:-1].sum())

    partial, full = [()], []
    for _ in range(longest):
        longer = [(*tokens, word) for tokens in partial for word in range(3, decoder.output.out_features)]
        full += (partial := sorted(longer, key=so_far, reverse=True)[:width])
    return sorted(full, key=lambda tokens: -log_probability(decoder, state, tokens))


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_beam_keeps_what_a_plain_one_would(seed):
    decoder, state = sharp_decoder(seed, 6), torch.randn(SIZE).double()
    [found] = Search(decoder, 5).beam(state[None], 3, 4)
    assert [each.tokens for each in found] == plain_beam(decoder, state, 3, 5)[:4]


@pytest.mark.parametrize("reads_text", ["", "bag", "rnn"])
def test_a_batch_is_decoded_as_its_contexts_are_one_at_a_time(reads_text, monkeypatch):
    monkeypatch.setitem(decoding.SCORES_AT_ONCE, "cpu", 5 * 4 * 12)  # several parts
    torch.manual_seed(1)
    network = Network(12, 3, reads_text, SIZE, 0).double().eval().requires_grad_(False)
    for weights in network.parameters():
        weights *= 4
    features, texts = (
        3 * torch.randn(23, 3).double(),
        [torch.randint(12, (1 + n % 7,)).tolist() for n in range(23)],
    )
    search, together = Search(network.decoder, 6), network(features, texts)
    alone = [network(features[n : n + 1], texts[n : n + 1]) for n in range(23)]

    def tokens(lists):
        return [[each.tokens for each in found] for found in lists]

    assert search.greedy(together) == [search.greedy(state)[0] for state in alone]
    assert tokens(search.beam(together, 4, 3)) == tokens(search.beam(state, 4, 3)[0] for state in alone)
    assert len(set(search.greedy(together))) > 1


@pytest.mark.parametrize("favourite", [END, UNKNOWN, NEXT_TURN, 4])
def test_no_special_token_and_no_empty_line_is_written_however_likely(favourite):
    decoder, states = sharp_decoder(0, 5), torch.randn(6, SIZE).double()
    decoder.output.bias[favourite] = 100
    search = Search(decoder, 13)
    written = [
        *search.greedy(states),
        *(each.tokens for found in search.beam(states, 25, 10) for each in found),
    ]
    assert all(1 <= len(tokens) <= 13 and min(tokens) >= len(SPECIALS) for tokens in written)
    assert favourite != 4 or search.greedy(states) == [(4,) * 13] * 6


@given(seed=st.integers(0, 10_000), longest=st.integers(1, 4))
def test_a_greedy_text_is_cut_exactly_if_a_higher_limit_lets_it_go_on(seed, longest):
    decoder, states = sharp_decoder(seed, 2), torch.randn(5, SIZE).double()
    search = Search(decoder, longest)
    go_on = [len(tokens) > longest for tokens in Search(decoder, longest + 1).greedy(states)]
    assert search.are_cut(states, search.greedy(states)) == go_on
