class InputError(ValueError):
    """Something the user can put right. The message names the cause and the way out."""

    _original: str | None = None

    @property
    def for_command_line(self) -> str:
        """The message as it was raised, in terms of commands and options."""
        return self._original or str(self)

    def reword(self, message: str) -> None:
        self._original, self.args = self.for_command_line, (message,)


class JobsFailed(RuntimeError):
    """Some jobs failed through no fault of their input."""
