from django.apps import AppConfig


class RecruitingConfig(AppConfig):
    name = "crowdchat.recruiting"
    label = "crowdchat_recruiting"
