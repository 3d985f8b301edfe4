"""`python -m maf_training` is the `maf` command, in the form that `accelerate launch -m` takes."""

from maf_training.cli import app

if __name__ == "__main__":
    app(prog_name="maf")
