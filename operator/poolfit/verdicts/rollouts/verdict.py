"""What is known of one rollout."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True, slots=True)
class RolloutVerdict:
    subject: str
    why: str = ""
    """Empty if it finishes."""
    _: KW_ONLY
    stop: str | None = None
    """One sentence on how far it gets, if it hangs."""
    is_unknown: bool = False
    pending: int = 0
    old: int = 0
    updated: int = 0
    """How many pods of each revision run where it stops."""
    pool: str | None = None
    is_deadlock: bool = False
    """It would finish if old pods could go first."""
    is_assumed: bool = False
    """Its strategy is."""
