from django.urls import include, path
from django.views.generic import TemplateView

from crowdchat.ops import probes

urlpatterns = [
    path("", TemplateView.as_view(template_name="crowdchat/front.html")),
    path("healthz", probes.healthz, name="healthz"),
    path("console/", include("crowdchat.console.urls")),
    path("console/studies/<slug:name>/", include("lobby.console")),
    path("console/studies/<slug:name>/", include("annotation.console")),
    path("console/studies/<slug:name>/", include("evaluation.console")),
    path("", include("crowdchat.recruiting.urls")),
    path("", include("lobby.urls")),
    path("", include("annotation.urls")),
]
