"""One runner interface over TensorRT and ONNX Runtime, and engine building."""
