"""Training and evaluating MAF. The public face is the `maf` command and its recipes."""

__all__: list[str] = []
