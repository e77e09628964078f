"""The package's exceptions."""


class Error(Exception):
    """caseforge could not do what was asked. A wrong answer is never an error."""


class UnscorableError(Error):
    """The task cannot be graded with these options, whatever the answer is."""
