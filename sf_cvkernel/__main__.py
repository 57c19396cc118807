"""``python -m sf_cvkernel`` is the ``sf-cvkernel`` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="sf-cvkernel")
