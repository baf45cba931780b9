"""backends.yaml to typed settings. A mistake is reported with its file, line and cause."""
