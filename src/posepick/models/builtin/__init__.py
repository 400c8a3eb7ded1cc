"""The built-in model. Only this package imports PyTorch."""
