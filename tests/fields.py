"""Naming the values that a test compares, so that a failure says which is wrong."""

import re


def columns(table):
    """The only row of a table that kubectl printed, by heading, less the age."""
    header, row = table.splitlines()
    headings = re.finditer(r"\S+ *", header.removesuffix("AGE"))
    return {heading[0].strip(): row[heading.start() : heading.end()].strip() for heading in headings}
