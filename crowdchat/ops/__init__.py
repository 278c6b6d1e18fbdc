"""Keeping an installation well: probes, metrics, the doctor, and restoring a backup."""
