# From the repository's root: docker build --file configs/deploy/Dockerfile --tag reid-pipeline .
# The image has its models inside, and no torch or ultralytics. These options change that:
#   --build-arg PREPARE=configs/deploy/cameras.yaml   the arguments of `reid-pipeline prepare`, for other models
#   --build-context models=DIR                        a folder that you have prepared already
#   --build-arg INSTALL=full                          torch, for a GPU; the models are then fetched on first use
ARG INSTALL=runtime

FROM python:3.12-slim AS tools
RUN --mount=target=/source pip install --no-cache-dir --constraint /source/constraints.txt uv

FROM python:3.12-slim AS full
# For OpenCV.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 libxcb1 \
    && rm -rf /var/lib/apt/lists/*
# Give PyTorch's index of CPU builds here, to leave the CUDA libraries out.
ARG PIP_EXTRA_INDEX_URL
RUN --mount=target=/source pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM full AS prepare
ARG PREPARE
RUN --mount=target=/source cd /source && reid-pipeline prepare $PREPARE --output /models

FROM scratch AS models
COPY --from=prepare /models /

FROM tools AS install
# The bundled checkpoint needs torch and is for research only. The import stores the bytecode that a start needs.
RUN --mount=target=/source uv venv --python python /opt/reid-pipeline \
    && uv pip install --python /opt/reid-pipeline --no-deps --requirement /source/configs/deploy/runtime.txt /source \
    && rm /opt/reid-pipeline/lib/python*/site-packages/maf_core/maf-small.safetensors \
    && /opt/reid-pipeline/bin/python -c "import reid_pipeline.cli, reid_pipeline.library, reid_pipeline.web.server"

FROM python:3.12-slim AS runtime
COPY --from=install /opt/reid-pipeline /opt/reid-pipeline
COPY --from=models / /models
ENV PATH=/opt/reid-pipeline/bin:$PATH REID_PIPELINE_MODELS=/models

FROM $INSTALL
ARG OWNER=1000:1000
RUN mkdir /data && chown $OWNER /data
ENV HOME=/data USER=reid
USER $OWNER
WORKDIR /data
VOLUME /data

HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/health', timeout=10)"]
ENTRYPOINT ["reid-pipeline"]
CMD ["run", "/config/cameras.yaml", "--output", "/data/results", "--log", "json", "--metrics", "0.0.0.0:9464"]
