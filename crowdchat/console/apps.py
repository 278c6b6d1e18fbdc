from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "crowdchat.console"
    label = "crowdchat_console"

    def ready(self) -> None:
        import crowdchat.console.accounts  # noqa: F401, PLC0415 (its signal receivers need the models)
