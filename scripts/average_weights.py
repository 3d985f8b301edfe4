"""Write a weighted mean of two checkpoints from one line of training (Wortsman et al., 2022).

python -m scripts.average_weights LATER EARLIER SHARE OUTPUT.safetensors

SHARE is the earlier one's. It gives back some of what long training on one dataset costs on other cameras.
"""

import argparse
from pathlib import Path

from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.weights import find_weights
from maf_training.averaging import move_toward


def average(later: Path, earlier: Path, share: float, output: Path) -> None:
    first, second = find_weights(later), find_weights(earlier)
    network = load_network(first)
    move_toward(network, load_network(second), share)
    save_checkpoint(network, output, first.steps, splits=second.splits | first.splits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("later", type=Path)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("share", type=float)
    parser.add_argument("output", type=Path)
    average(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
