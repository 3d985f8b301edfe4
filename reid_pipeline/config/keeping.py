"""What a site keeps, and for how long."""

from maf_core.settings import Section
from reid_pipeline.config.values import Duration


class ResultsConfig(Section):
    crops: bool = True  # keep each clip's crops, so that they can be looked at and embedded again
    fixtures: bool = False  # count what never moves, such as a mannequin or a poster, as a person
    blur: bool = False  # make people unrecognisable in annotated video and in the page's camera views


class Retention(Section):
    embeddings: Duration | None = None
    thumbnails: Duration | None = None
    results: Duration | None = None
    counts: Duration | None = None
