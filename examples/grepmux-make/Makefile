# Run lint before you push.
lint:
	ruff check

test: lint
	pytest tests
