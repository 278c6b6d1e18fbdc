from django.apps import AppConfig


class RuntimeConfig(AppConfig):
    name = "crowdchat.runtime"
    label = "crowdchat_runtime"
