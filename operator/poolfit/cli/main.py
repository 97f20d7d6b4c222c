"""The application with all its commands."""

from poolfit.cli.application import COMMANDS, application

app = application(COMMANDS)
