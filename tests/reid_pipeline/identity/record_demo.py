"""Stores the demo's observations, as the bundled weights make them from its labelled boxes.

python -m tests.reid_pipeline.identity.record_demo
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from reid_pipeline import load_config, run
from reid_pipeline.codec import encode_observation, pack
from reid_pipeline.demo.stage import SETS, stage
from reid_pipeline.results.folder import reading_results

if __name__ == "__main__":
    with TemporaryDirectory() as name:
        config = stage(Path(name))
        lines = (f"  - {{id: {camera}, source: {camera}.mp4, boxes: gt/{camera}.txt}}\n" for camera in SETS)
        config.write_text("cameras:\n" + "".join(lines))
        list(run(load_config(config), Path(name) / "results"))
        with reading_results(Path(name) / "results") as database:
            blobs = [encode_observation(observation) for observation in database.observations.all()]
    Path(__file__).with_name("demo.observations").write_bytes(pack({}, blobs))
