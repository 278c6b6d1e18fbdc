from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "crowdchat.console"
    label = "crowdchat_console"

    def ready(self) -> None:
        from axes.signals import user_locked_out
        from django.contrib.auth.signals import user_logged_in

        from crowdchat.console.accounts import log_lock_out, log_sign_in

        user_logged_in.connect(log_sign_in)
        user_locked_out.connect(log_lock_out)
