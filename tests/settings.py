"""The real settings, on a throwaway home that the tests share with the servers they start."""

import atexit
import os
import shutil
import tempfile

from crowdchat.runtime.home import Home

for _name in list(os.environ):
    if _name.startswith(("CROWDCHAT_", "DATABASE_URL", "CELERY_", "AWS_")) and _name != "CROWDCHAT_TEST_DATA":
        del os.environ[_name]
os.environ["CROWDCHAT_HOME"] = tempfile.mkdtemp(prefix="crowdchat-tests-")
os.environ["CROWDCHAT_HEARTBEAT_SECONDS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"  # `make test` has fetched what the tests use
os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop in the test's thread
atexit.register(shutil.rmtree, os.environ["CROWDCHAT_HOME"], ignore_errors=True)
Home.from_environment().prepare()

from crowdchat.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["tests.support.hashers.QuickHasher"]
