"""`python -m hanying` is the `hanying` command."""

from hanying.cli import main

if __name__ == "__main__":
    main()
