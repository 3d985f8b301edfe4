from reid_pipeline.cli import app

app(prog_name="reid-pipeline")
