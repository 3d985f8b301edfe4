"""Users' files of boxes and labels. `boxes`, `evaluate` and training all read them here."""
