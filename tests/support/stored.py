"""Comparing what is stored with what is declared for erasure and for backups."""

from fnmatch import fnmatch

from crowdchat.runtime.db import backups
from crowdchat.studies.stored_text import TABLES


def undeclared_keys():
    """Keys in the stored JSON that the code which rewrites it does not know."""
    found = set()
    for table in TABLES:
        for field, rule in table.rules.items():
            if known := getattr(rule, "keys", "").split():
                for value in table.model._base_manager.values_list(field, flat=True):
                    entries = value if isinstance(value, list) else [value or {}]
                    keys = {key for entry in entries for key in entry}.difference(known)
                    found |= {f"{table.model.__name__}.{field}.{key}" for key in keys}
    return found


def undeclared_in_home(path):
    declared = [backups.MEDIA, *backups.HOME_KEPT, *backups.HOME_LEFT_OUT]
    return [each.name for each in path.iterdir() if not any(fnmatch(each.name, name) for name in declared)]
