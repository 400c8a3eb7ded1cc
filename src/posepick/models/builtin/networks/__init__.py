"""The backbone, the small networks that read its features, and the device that they run on."""
