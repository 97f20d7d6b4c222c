"""What the HTML report shows beyond the fields of a report."""
