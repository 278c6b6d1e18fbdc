#!/usr/bin/env python
"""Django's command line. It starts the embedded database unless DATABASE_URL names another."""

import sys

from crowdchat.runtime.bootstrap import run_django_command

if __name__ == "__main__":
    run_django_command(sys.argv)
