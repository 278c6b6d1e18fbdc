from crowdchat.studies.erasure import ERASURE_HANDLERS
from crowdchat.studies.stored_text import Comment, ErrorText, declare
from lobby.erasure import ChatErasure
from lobby.models import Attendance, GalleryItem, GalleryTag, ModelPartner, Report

declare(GalleryTag, "name")
declare(GalleryItem, "search_text")
declare(ModelPartner, "name spec stamp note", problem=ErrorText())
declare(Attendance, "notice")
declare(Report, "review_before", details=Comment("seat__room__conversation"))

ERASURE_HANDLERS.add(ChatErasure())
