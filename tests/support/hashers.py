from django.contrib.auth.hashers import PBKDF2PasswordHasher


class QuickHasher(PBKDF2PasswordHasher):
    """A real server still accepts its hashes, since each names its own number of rounds."""

    iterations = 1
