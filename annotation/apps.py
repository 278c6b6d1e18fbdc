from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "annotation"
    label = "crowdchat_annotation"
