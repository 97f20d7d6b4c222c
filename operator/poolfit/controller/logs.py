"""Log set-up for the operator."""

import logging

from pythonjsonlogger.json import JsonFormatter


def configure_logging(level: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler()
    if as_json:
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time")
        )
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    if level != "debug":
        handler.addFilter(_as_warning)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # The libraries stay at WARNING: kopf logs every event at INFO.
    logging.getLogger("poolfit").setLevel(level.upper())
    logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)  # it logs what it also raises


def _as_warning(record: logging.LogRecord) -> bool:
    """What kopf calls an error is tried again. Whatever stops the operator is logged in full."""
    if record.name.startswith("kopf"):
        record.exc_info, record.levelno, record.levelname = None, logging.WARNING, "WARNING"
    return not record.name.startswith("kopf") or logging.getLogger("poolfit").isEnabledFor(logging.WARNING)
