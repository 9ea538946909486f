"""The one exception that users are expected to catch."""


class InputError(ValueError):
    """Input that remend cannot use. The message is one sentence that names the file and the fault."""
