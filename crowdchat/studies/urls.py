from django.urls import path

from crowdchat.studies import views

app_name = "studies"
urlpatterns = [
    path("join/<slug:name>/", views.join, name="join"),
    path("p/<str:token>/", views.personal, name="personal"),
]
