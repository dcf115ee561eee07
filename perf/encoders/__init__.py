"""The peers of mrcbench on encoders."""
