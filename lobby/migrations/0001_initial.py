import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("crowdchat_corpus", "0001_initial"),
        ("crowdchat_studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Attendance",
            fields=[
                (
                    "participation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="attendance",
                        serialize=False,
                        to="crowdchat_studies.participation",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("idle", "Idle"),
                            ("waiting", "Waiting"),
                            ("seated", "Seated"),
                            ("finished", "Finished"),
                        ],
                        default="idle",
                        max_length=16,
                    ),
                ),
                ("notice", models.CharField(default="", max_length=32)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("chats_completed", models.PositiveIntegerField(default=0)),
                ("chats_broken", models.PositiveIntegerField(default=0)),
                ("first_seat_surplus", models.IntegerField(default=0)),
                ("place_in_queue", models.DateTimeField(null=True)),
                ("wait_began_at", models.DateTimeField(null=True)),
                ("wait_deadline", models.DateTimeField(null=True)),
                ("unpaid_since", models.DateTimeField(null=True)),
                ("waited_ms", models.BigIntegerField(default=0)),
                ("waiting_credit", models.BigIntegerField(default=0)),
                ("waiting_earned", models.BigIntegerField(default=0)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attendances",
                        to="crowdchat_studies.study",
                    ),
                ),
                (
                    "wait_version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.studyversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lobby",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="lobby",
                        serialize=False,
                        to="crowdchat_studies.study",
                    ),
                ),
                ("goal", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Presence",
            fields=[
                (
                    "attendance",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="presence",
                        serialize=False,
                        to="crowdchat_lobby.attendance",
                    ),
                ),
                ("last_seen", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("process_key", models.IntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="GalleryTag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("uses", models.IntegerField(default=0)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GalleryItem",
            fields=[
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="gallery_item",
                        serialize=False,
                        to="crowdchat_corpus.image",
                    ),
                ),
                ("offered", models.BooleanField(default=True)),
                ("uses", models.PositiveIntegerField(default=0)),
                ("rank_in_tag", models.PositiveIntegerField()),
                ("lot", models.IntegerField()),
                ("search_text", models.TextField()),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="gallery",
                        to="crowdchat_studies.study",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_lobby.gallerytag",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Room",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("practice", models.BooleanField(default=False)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("ready", "Ready"),
                            ("picking", "Picking"),
                            ("chatting", "Chatting"),
                            ("ended", "Ended"),
                        ],
                        default="ready",
                        max_length=16,
                    ),
                ),
                (
                    "ending",
                    models.CharField(
                        choices=[
                            ("complete", "Complete"),
                            ("not_ready", "Not Ready"),
                            ("left", "Left"),
                            ("disconnected", "Disconnected"),
                            ("pick_timeout", "Pick Timeout"),
                            ("turn_timeout", "Turn Timeout"),
                            ("reported", "Reported"),
                            ("outage", "Outage"),
                        ],
                        default="",
                        max_length=16,
                    ),
                ),
                ("turn_count", models.PositiveIntegerField(default=0)),
                ("turn_began_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("bot_called_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "conversation",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="room",
                        to="crowdchat_corpus.conversation",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rooms",
                        to="crowdchat_studies.study",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_studies.studyversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("occupied", models.BooleanField(default=True)),
                ("confirmed", models.BooleanField(default=False)),
                ("rated", models.BooleanField(default=False)),
                (
                    "attendance",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="seats",
                        to="crowdchat_lobby.attendance",
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="seats",
                        to="crowdchat_lobby.room",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("abuse", "Rude, hateful or sexual messages"),
                            ("spam", "Nonsense, spam or no effort"),
                            ("personal", "Asking for or sharing personal details"),
                            ("other", "Something else"),
                        ],
                        max_length=16,
                    ),
                ),
                ("details", models.TextField(default="")),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "seat",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="report",
                        to="crowdchat_lobby.seat",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="attendance",
            name="seat",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="crowdchat_lobby.seat",
            ),
        ),
        migrations.CreateModel(
            name="Acquaintance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reported", models.BooleanField(default=False)),
                (
                    "first",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_lobby.attendance",
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crowdchat_lobby.attendance",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("first", "second"), name="acquaintance_once"),
                    models.CheckConstraint(
                        condition=models.Q(("first__lt", models.F("second"))), name="acquaintance_in_order"
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="gallerytag",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="gallery_tag_once_per_study"),
        ),
        migrations.AddIndex(
            model_name="galleryitem",
            index=models.Index(
                condition=models.Q(("offered", True)),
                fields=["study", "uses", "rank_in_tag", "lot"],
                name="gallery_order",
            ),
        ),
        migrations.AddIndex(
            model_name="room",
            index=models.Index(
                condition=models.Q(("deadline__isnull", False)), fields=["deadline"], name="room_deadline"
            ),
        ),
        migrations.AddIndex(
            model_name="room",
            index=models.Index(fields=["study", "practice", "ending"], name="room_by_ending"),
        ),
        migrations.AddConstraint(
            model_name="room",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("deadline", None), ("phase", "ended"), models.Q(("ending", ""), _negated=True)),
                    models.Q(
                        models.Q(("phase", "ended"), _negated=True),
                        ("deadline__isnull", False),
                        ("ending", ""),
                    ),
                    _connector="OR",
                ),
                name="room_has_deadline_or_ending",
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("room", "position"), name="seat_once_per_position"),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(
                condition=models.Q(("occupied", True)), fields=("attendance",), name="one_room_at_a_time"
            ),
        ),
        migrations.AddIndex(
            model_name="attendance",
            index=models.Index(fields=["study", "state"], name="attendance_by_state"),
        ),
        migrations.AddIndex(
            model_name="attendance",
            index=models.Index(
                condition=models.Q(("state", "waiting")), fields=["wait_deadline"], name="wait_deadline"
            ),
        ),
        migrations.AddConstraint(
            model_name="attendance",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "waiting"), _negated=True),
                    models.Q(("seat", None), ("wait_deadline__isnull", False)),
                    _connector="OR",
                ),
                name="waiting_has_deadline_and_no_seat",
            ),
        ),
        migrations.AddConstraint(
            model_name="attendance",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "seated"), _negated=True), ("seat__isnull", False), _connector="OR"
                ),
                name="seated_has_seat",
            ),
        ),
    ]
