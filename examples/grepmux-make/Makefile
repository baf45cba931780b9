# Run check before every release.
check:
	pytest tests

release: check
	python -m build
