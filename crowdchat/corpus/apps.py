from django.apps import AppConfig


class CorpusConfig(AppConfig):
    name = "crowdchat.corpus"
    label = "crowdchat_corpus"
