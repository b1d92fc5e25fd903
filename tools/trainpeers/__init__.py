"""Training beside PyTorch and ONNX Runtime. It needs the environment that has the exporters."""
