"""What the chat benchmarks share: the traffic, and a driver for each server."""
