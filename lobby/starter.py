"""The folder that `init` writes and `demo` runs."""

from importlib.resources import files
from pathlib import Path
from string import Template

from crowdchat.corpus.images.catalogue import write_objects
from crowdchat.corpus.images.samples import write_sample_images
from crowdchat.errors import InputError, explaining_os_errors
from crowdchat.studies.settings import StudySettings, default_text, name_from
from lobby.defaults import starter_of
from lobby.protocols import PROTOCOLS

SAMPLE_OBJECTS, SAMPLE_SEED = 60, 1  # not the catalogue's seed, so a model trained on that has not met them


def write_starter(folder: Path, protocol: str) -> str:
    """Returns the study's name. Nothing that exists is replaced, and images already there are used."""
    name = name_from(folder.resolve().name)
    template = Template(files("lobby").joinpath("starters/study.toml").read_text(encoding="utf-8"))
    texts = {key: default_text(key) for key in ("description", "instructions", "consent")}
    starter = starter_of(protocol)
    texts |= {"title": StudySettings.model_fields["title"].default, "seat": PROTOCOLS[protocol].roles[1]}
    texts |= starter.get("texts", {}) | starter.get("chat", {}) | starter["parts"]
    file, images = folder / "study.toml", folder / "images"
    with explaining_os_errors(f"{folder} cannot be written to", "choose another folder"):
        if file.exists():
            raise InputError(f"{file} exists already; choose another folder, or remove that file.")
        if not (images.exists() and any(images.iterdir())):
            if PROTOCOLS[protocol].finder is None:
                write_sample_images(images)
            else:  # a few unlike photos would leave nothing to search
                write_objects(images, SAMPLE_OBJECTS, SAMPLE_SEED)
        file.write_text(template.substitute(name=name, **texts), encoding="utf-8")
    return name
