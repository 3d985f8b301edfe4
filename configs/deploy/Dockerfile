# From the repository's root: docker build --file configs/deploy/Dockerfile --tag reid-pipeline .
FROM python:3.12-slim

# For OpenCV.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 libxcb1 \
    && rm -rf /var/lib/apt/lists/*

# Give PyTorch's index of CPU builds here, to leave the CUDA libraries out.
ARG PIP_EXTRA_INDEX_URL
RUN --mount=target=/source pip install --no-cache-dir --constraint /source/constraints.txt /source

RUN useradd --create-home --home-dir /data reid
USER reid
WORKDIR /data
VOLUME /data

HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/health', timeout=10)"]
ENTRYPOINT ["reid-pipeline"]
CMD ["run", "/config/cameras.yaml", "--output", "/data/results", "--log", "json", "--metrics", "0.0.0.0:9464"]
