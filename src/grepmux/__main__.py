"""`python -m grepmux`."""

from grepmux.cli.main import main

if __name__ == "__main__":
    main()
