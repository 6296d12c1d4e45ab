class InputError(ValueError):
    """Something the user can put right. The message names the cause and the way out."""


class JobsFailed(RuntimeError):
    """Some jobs failed through no fault of their input."""
