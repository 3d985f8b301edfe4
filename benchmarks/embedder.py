"""Market-1501 accuracy and speed of the optimised embedder and of eager torch.

python -m benchmarks.embedder Market-1501-v15.09.15 [--runtimes int8 torch] [--every-person N]
"""

import argparse
import time
from pathlib import Path

from benchmarks.weights import thinned
from maf_core import Embedder
from maf_training.datasets.market import read_market
from maf_training.retrieval import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("market", type=Path)
    parser.add_argument("--runtimes", nargs="+", choices=["int8", "torch"], default=["int8", "torch"])
    parser.add_argument("--every-person", type=int, default=1, help="a smaller test, which is also an easier one")
    arguments = parser.parse_args()
    (trial,) = read_market(arguments.market).trials
    trial = thinned(trial, arguments.every_person)
    for runtime in arguments.runtimes:
        embedder = Embedder(device="cpu", optimise=runtime == "int8")
        start = time.process_time()
        scores = evaluate(embedder.embed_tracklets, [trial])
        each_ms = 1000 * (time.process_time() - start) / (len(trial.queries) + len(trial.gallery))
        accuracy = f"rank-1 {scores.cmc[0]:.1%}, mAP {scores.mean_ap:.1%} over {scores.queries:,} queries"
        print(f"{runtime}: {accuracy}; {each_ms:.1f} ms of CPU an image", flush=True)


if __name__ == "__main__":
    main()
