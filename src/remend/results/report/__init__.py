"""report.html: one file that shows a result in a browser, offline, and saves a person's decisions about it."""
