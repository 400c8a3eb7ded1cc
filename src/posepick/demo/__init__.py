"""`demo`: the whole loop on a generated video, with a simulated labeller."""
