"""Times real models on Tenon, ONNX Runtime and OpenVINO. docs/performance.md has the method."""
