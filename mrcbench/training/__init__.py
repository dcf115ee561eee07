"""Augmentation, training, long-context conversion, sweeps and alignment."""
