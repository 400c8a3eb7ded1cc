"""A teacher's predictions, adapted to the user's labels and combined with the built-in model's."""
