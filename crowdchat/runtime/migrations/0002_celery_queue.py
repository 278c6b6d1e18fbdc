from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from pgmq.install import get_embedded_install_sql


def install_pgmq(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace('pgmq')")
        if cursor.fetchone()[0] is None:  # the script fails on a database that has it
            cursor.execute(get_embedded_install_sql())


class Migration(migrations.Migration):
    dependencies = [("crowdchat_runtime", "0001_initial")]
    operations = [migrations.RunPython(install_pgmq, migrations.RunPython.noop)]
