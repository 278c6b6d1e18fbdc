from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from crowdchat.console import views

app_name = "console"
urlpatterns = [
    path("", views.studies, name="studies"),
    path("login/", LoginView.as_view(template_name="console/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("studies/<slug:name>/", views.study, name="study"),
]
