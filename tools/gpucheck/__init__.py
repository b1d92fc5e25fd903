"""Checks and times the CUDA back end on a machine that has a GPU and PyTorch. docs/cuda.md describes it."""
