"""The queue, the labels and the predictions on their way to another tool."""
