from django.apps import AppConfig


class PaymentsConfig(AppConfig):
    name = "crowdchat.payments"
    label = "crowdchat_payments"
