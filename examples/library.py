"""Follow a site's events from Python: python library.py cameras.yaml"""

import sys

from trackers import BoTSORTTracker

from reid_pipeline import load_config, run

config = load_config(sys.argv[1])

# Leave `tracker` out to use ours. `detector=` takes your own in the same way.
for event in run(config, tracker=lambda: BoTSORTTracker(frame_rate=5, enable_cmc=True)):
    if event.kind == "merged":
        print(f"person {event.previous} is person {event.identity}")
    elif event.track:
        print(f"{event.time_s:.1f} s: person {event.identity} in {event.track.camera} ({event.kind})")
