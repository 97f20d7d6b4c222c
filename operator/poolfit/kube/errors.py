"""Why a cluster cannot be used."""


class AccessError(Exception):
    """The message is one line that says what to do."""


class ApiError(AccessError):
    """The server refused or failed, or was not reached."""

    def __init__(self, status: int | None, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.status = status
        """None where no answer came."""


def status_of(error: BaseException) -> int | None:
    return error.status if isinstance(error, ApiError) else None
