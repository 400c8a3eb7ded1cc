"""The built-in model as ONNX graphs, which predict footage quickly and can be deployed without posepick."""
