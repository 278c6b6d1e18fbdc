"""Collect conversations about images from crowd workers."""
