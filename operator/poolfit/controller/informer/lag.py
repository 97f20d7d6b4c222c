"""How far a watch is behind the server."""

from collections import deque


class Lag:
    """From time to time the server is asked for its latest version. The lag is the age of the oldest
    question whose answer the watch has not reached yet."""

    def __init__(self) -> None:
        self.position = 0
        """Every change up to this version has been applied."""
        self._questions: deque[tuple[float, int | None]] = deque()

    def seconds(self, now: float) -> float:
        return now - self._questions[0][0] if self._questions else 0

    def ask(self, now: float) -> None:
        """An earlier question that has no answer yet stands for this one too."""
        if not self._questions or self._questions[-1][1] is not None:
            self._questions.append((now, None))

    def answer(self, version: int) -> None:
        self._questions[-1] = self._questions[-1][0], version
        self.reach(self.position)

    def reach(self, version: int) -> None:
        self.position = max(self.position, version)
        while self._questions and (answer := self._questions[0][1]) is not None and answer <= self.position:
            self._questions.popleft()

    def catch_up(self, version: int) -> None:
        """With a list, which was asked for after every question."""
        self.position = max(self.position, version)
        self._questions.clear()

    def start_over(self) -> None:
        """The versions to come may be of another history than the answers so far."""
        self.position = 0
        self._questions = deque((asked, None) for asked, _ in list(self._questions)[:1])
