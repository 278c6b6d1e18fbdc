from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "crowdchat.studies"
    label = "crowdchat_studies"
