"""The backbone, and the small networks that read its features."""
