from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "crowdchat.console"
    label = "crowdchat_console"
