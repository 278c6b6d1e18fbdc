from dataclasses import replace

import numpy as np
import pytest
import torch

from crowdchat.errors import InputError
from evaluation.systems.baselines.generator import Generator
from evaluation.systems.baselines.model_file import ModelFile
from evaluation.systems.baselines.monitor import Monitor
from evaluation.systems.baselines.settings import DECODINGS
from evaluation.systems.baselines.words import Vocabulary
from evaluation.systems.registry import SYSTEMS
from tests.support.systems import SMALL, toy_examples

pytestmark = pytest.mark.models


def seen_by(system, examples):
    return examples if SYSTEMS[system].sees_image else replace(examples, features=examples.features[:, :0])


def trained(system, task="question", monitor=None, validation=range(60, 72), **changes):
    kind, data = (
        SYSTEMS[system],
        (seen_by(system, toy_examples(part, task)) for part in (range(60), validation)),
    )
    return Generator.train(kind, kind.settings(**SMALL | changes), *data, monitor or Monitor())


def share_with(words, model, system, task):
    test = seen_by(system, toy_examples(range(100, 112), task))
    pairs = zip((each.text for each in model.write(test, "beam")), test.items, strict=True)
    return np.mean(
        [all((word in text) == (word in item.references[0]) for word in words) for text, item in pairs]
    )


@pytest.mark.parametrize(
    ("system", "task", "knows_colour", "knows_thing"),
    [
        ("v-gen", "question", True, False),
        ("t-gen", "question", False, True),
        ("t-gen", "response", False, True),
        ("vt-bow-gen", "question", True, True),
        ("vt-rnn-gen", "response", True, True),
    ],
)
def test_each_system_learns_from_just_what_it_is_shown(system, task, knows_colour, knows_thing):
    model = trained(system, task)
    assert (share_with(["red", "green", "blue"], model, system, task) == 1) == knows_colour
    assert (share_with(["car", "hat"], model, system, task) == 1) == knows_thing


def test_the_defaults_are_the_papers_sizes():
    kind = SYSTEMS["vt-rnn-gen"]
    settings = kind.settings()
    vocabulary = Vocabulary.of((f"w{n}" for n in range(7000)), settings.vocabulary)
    decoder = Generator(kind, settings, vocabulary, 4096).network.decoder
    assert (decoder.gru.num_layers, decoder.gru.hidden_size, decoder.output.out_features) == (1, 500, 6000)
    assert (settings.beam_size, settings.max_tokens, settings.n_best) == (25, 13, 10)


def test_a_saved_model_writes_the_same_and_can_rerank_one_context_alone(tmp_path):
    model, test = trained("vt-bow-gen", epochs=6), toy_examples(range(100, 106))
    model.to_file().save(tmp_path / "m")
    loaded = Generator.from_file(SYSTEMS["vt-bow-gen"], model.settings, ModelFile.load(tmp_path / "m"))
    assert loaded.reranker.lists == 12
    for decoding in DECODINGS:
        assert [loaded.write(test[n : n + 1], decoding)[0] for n in range(6)] == model.write(test, decoding)


@pytest.mark.parametrize("decoding", DECODINGS)
def test_a_question_that_max_tokens_stops_is_cut_and_one_that_just_fits_is_whole(decoding):
    model, test = trained("vt-bow-gen"), toy_examples(range(100, 106))

    def endings(max_tokens):
        settings = model.settings.model_copy(update={"max_tokens": max_tokens})
        outputs = Generator.from_file(SYSTEMS["vt-bow-gen"], settings, model.to_file()).write(test, decoding)
        return {(each.text.endswith("?"), each.finish) for each in outputs}

    assert endings(5) == {(True, "stop")}  # as in "Is the car red?"
    assert decoding != "greedy" or endings(4) == {(False, "length")}
    assert (False, "length") in endings(1) and (False, "stop") not in endings(1)


class Killed(Exception):
    pass


class Fragile(Monitor):
    def __init__(self, path):
        self.path, self.steps = path, []

    def progress(self, step, done, total):
        if step == "Training":
            self.steps.append(done)
            if done % 7 == 0:
                raise Killed

    def save_checkpoint(self, checkpoint):
        checkpoint.save(self.path)

    def load_checkpoint(self):
        return ModelFile.load(self.path) if self.path.exists() else None


def test_training_that_is_cut_off_ends_with_the_very_same_weights(tmp_path):
    settings, monitor = (
        {"epochs": 4, "batch_size": 16, "checkpoint_seconds": 0},
        Fragile(tmp_path / "checkpoint"),
    )
    for _ in range(2):
        with pytest.raises(Killed):
            trained("vt-rnn-gen", monitor=monitor, **settings)
    resumed, unbroken = trained("vt-rnn-gen", monitor=monitor, **settings), trained("vt-rnn-gen", **settings)
    assert monitor.steps == list(range(1, 17))
    assert resumed.figures == unbroken.figures
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=0)
    assert trained("vt-rnn-gen", seed=1, **settings).figures != unbroken.figures


def test_training_stops_early_and_keeps_its_best_epoch():
    kind, validation = SYSTEMS["v-gen"], toy_examples(range(60, 72))
    misleading = replace(validation, features=np.roll(validation.features, 1, 0))
    model = Generator.train(kind, kind.settings(**SMALL), toy_examples(range(60)), misleading, Monitor())
    losses = [epoch["validation_loss"] for epoch in model.figures["history"]]
    assert len(losses) - 1 - np.argmin(losses) == model.settings.patience
    assert model.loss(misleading) == pytest.approx(min(losses))


def test_without_validation_data_every_epoch_is_run():
    model = trained("t-gen", validation=[], epochs=5)
    assert (len(model.figures["history"]), model.figures["perplexity"], model.reranker) == (5, None, None)


def test_a_file_that_is_no_model_or_a_newer_one_is_refused(tmp_path):
    ModelFile({"format_version": 2}, {}, {}).save(tmp_path / "newer")
    (tmp_path / "cut").write_bytes((tmp_path / "newer").read_bytes()[:-3])
    for name, why in (("newer", "newer crowdchat"), ("cut", "damaged"), ("absent", "missing")):
        with pytest.raises(InputError, match=why):
            ModelFile.load(tmp_path / name)
