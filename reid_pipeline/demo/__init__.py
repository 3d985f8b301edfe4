"""A staged scene, for trying the pipeline with no footage."""
