from dataclasses import replace

import numpy as np
import pytest
import torch

from evaluation.systems.baselines import network
from evaluation.systems.baselines.captioner import Captioner
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.search_training import search_for_each, train_searcher
from evaluation.systems.baselines.searcher import LiveFinder, Searcher
from evaluation.systems.baselines.settings import CAPTIONER
from evaluation.systems.registry import SYSTEMS
from tests.support.searches import MIXES, SMALL, colour_examples

pytestmark = pytest.mark.models
TRAIN, VALIDATION, TEST = colour_examples(0, copies=3), colour_examples(1), colour_examples(2)


@pytest.fixture(scope="module")
def simulator():
    kind = SYSTEMS[CAPTIONER]
    return Captioner.train(kind, kind.settings(**SMALL, epochs=15, patience=15), TRAIN, VALIDATION, Monitor())


def trained(system, simulator, monitor=None, data=(TRAIN, VALIDATION), **settings):
    kind = SYSTEMS[system]
    settings = kind.settings(
        **SMALL | {"rounds": 3, "epochs": 25, "patience": 25, "policy_epochs": 0} | settings
    )
    return train_searcher(kind, settings, *data, monitor or Monitor(), simulator)


def found_by_round(model, simulator, examples=TEST):
    ranks = torch.cat([search_for_each(model, simulator, examples, 3, seed)[2].ranks for seed in range(8)])
    return (ranks == 1).float().mean(0).tolist()


def test_the_captioner_names_true_differences_of_unseen_pairs(simulator):
    pairs = replace(TEST, items=[item for item in TEST.items if item.shown])
    tags = {item.picture: item.tags for item in TEST.items if item.tags}
    true = [
        output.text.lower() in set(tags[item.picture]) - set(tags[item.shown])
        for item, output in zip(pairs.items, simulator.write(pairs, "greedy"), strict=True)
    ]
    assert np.mean(true) > 0.9


def test_more_targets_are_found_with_each_round_and_live_scores_are_the_simulated_ones(simulator):
    model = trained("search-retriever", simulator, policy_epochs=2)
    found = found_by_round(model, simulator)
    assert found[0] < found[1] < found[2] and found[2] > 0.85
    assert any(
        not torch.equal(each, model.unimproved[name]) for name, each in model.network.state_dict().items()
    )

    again = Searcher.from_file(SYSTEMS["search-retriever"], model.settings, model.to_file())
    rows, searches, played = search_for_each(model, simulator, TEST, 3, 0)
    index = again.embed(TEST.features[rows]).detach()
    finder = LiveFinder(again, index, index.__getitem__)
    for first, shown, said in zip(
        searches.shown[:, 0].tolist(), played.shown.tolist(), played.feedback, strict=True
    ):
        before = [first, *shown[: len(said) - 1]]
        scores = finder.scores(tuple(before), tuple(said)).index_fill(0, torch.tensor(before), -9)
        assert scores.argmax() == shown[len(said) - 1]


def test_history_is_needed_where_feedback_ignores_what_is_shown():
    train, validation, test = (colour_examples(seed, 0, copies) for seed, copies in enumerate((4, 1, 1)))
    slowly = {"epochs": 40, "patience": 40, "learning_rate": 0.002, "hidden_size": 64}
    remembering, forgetting = (
        found_by_round(trained(system, None, data=(train, validation), **slowly), None, test)[-1]
        for system in ("search-retriever", "search-no-history")
    )
    assert remembering > forgetting + 0.2 > 3 / len(MIXES)


def test_attribute_feedback_keeps_to_its_list_and_to_two_differences():
    model = trained("search-attributes", None, attributes=9)
    said = [text for search in search_for_each(model, None, TEST, 3, 0)[2].feedback for text in search]
    named = [[part.split(" ", 1)[1] for part in text.split(" and ")] for text in said]
    assert {len(each) for each in named} == {2}
    assert {name for each in named for name in each} <= set(model.attributes.names)
    assert found_by_round(model, None)[-1] > 0.4  # a ninth by chance


class Cut(Exception):
    pass


class Keeping(Monitor):
    def __init__(self):
        self.checkpoint, self.cut_at, self.steps = None, None, []

    def progress(self, step, done, total):
        self.steps.append((step, done))
        if (step, done) == self.cut_at:
            raise Cut

    def save_checkpoint(self, checkpoint):
        self.checkpoint = replace(
            checkpoint, tensors={k: each.clone() for k, each in checkpoint.tensors.items()}
        )

    def load_checkpoint(self):
        return self.checkpoint


@pytest.mark.parametrize("step", ["Training", "Improving the policy"])
def test_training_that_is_cut_off_in_either_phase_ends_with_the_same_weights(simulator, step):
    settings, monitor = {"epochs": 2, "policy_epochs": 2, "checkpoint_seconds": 0, "dropout": 0.1}, Keeping()
    whole = trained("search-retriever", simulator, **settings).to_file()
    monitor.cut_at = (step, 4)
    with pytest.raises(Cut):
        trained("search-retriever", simulator, monitor, **settings)
    monitor.cut_at, monitor.steps = None, []
    resumed = trained("search-retriever", simulator, monitor, **settings).to_file()
    assert (monitor.steps[0], resumed.card) == ((step, 5), whole.card)
    assert all(torch.equal(each, resumed.tensors[name]) for name, each in whole.tensors.items())


def test_the_stepwise_gru_is_torchs():
    torch.manual_seed(0)
    decoder, encoder = network.Decoder(9, 5, 0), network.RecurrentEncoder(9, 5, 0)
    texts, states = [[3], [4, 5, 6, 7], [8, 3], [5, 5]], torch.randn(4, 5)
    with_gradients = encoder(texts), decoder.log_probabilities(states, texts)
    torch.testing.assert_close(encoder.eval()(texts[1:2]), with_gradients[0][1:2])
    with torch.no_grad():
        torch.testing.assert_close(with_gradients, (encoder(texts), decoder.log_probabilities(states, texts)))
