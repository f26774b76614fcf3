"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message is one sentence naming the file, the cause and the remedy."""


class MissingCrsError(InputError):
    """A file has positions but does not say in which CRS, so the caller may ask for it."""
