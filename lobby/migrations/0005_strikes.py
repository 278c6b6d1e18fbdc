from django.db import migrations, models

# The first report of such a room is the one that ended it, and earlier releases gave its maker a strike.
MARK_REPORTERS = """
    UPDATE crowdchat_lobby_seat SET broke_off = true, counted_as = 'strike' WHERE id IN (
        SELECT DISTINCT ON (room.id) seat.id FROM crowdchat_lobby_report report
        JOIN crowdchat_lobby_seat seat ON seat.id = report.seat_id
        JOIN crowdchat_lobby_room room ON room.id = seat.room_id
        WHERE room.ending = 'reported' ORDER BY room.id, report.id
    )
"""


class Migration(migrations.Migration):
    dependencies = [
        ("crowdchat_lobby", "0004_model_partners"),
    ]

    operations = [
        migrations.AddField(
            model_name="attendance",
            name="chats_disputed",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="report",
            name="review_before",
            field=models.CharField(default="", max_length=16),
        ),
        migrations.AddField(
            model_name="seat",
            name="broke_off",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="seat",
            name="counted_as",
            field=models.CharField(
                choices=[("strike", "Strike"), ("disputed", "Disputed")], default="", max_length=16
            ),
        ),
        migrations.RunSQL(MARK_REPORTERS, migrations.RunSQL.noop, elidable=True),
    ]
