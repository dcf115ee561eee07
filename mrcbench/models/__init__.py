"""Readers, batching, devices and the model registry."""
