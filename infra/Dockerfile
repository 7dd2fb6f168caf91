# Build from the repository's root: docker build -f infra/Dockerfile -t firesift .
# For extras, add: --build-arg EXTRAS=gis,networks,photos
FROM python:3.11-slim-bookworm

# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install -y --no-install-recommends libgomp1 libexpat1 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 firesift \
 && install -d -o firesift /data

ARG EXTRAS=""
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src${EXTRAS:+[$EXTRAS]}"

# Not /src, whose folder `firesift` would hide the installed package.
WORKDIR /app
COPY infra /app/infra

USER 10001
ENV FIRESIFT_WORKSPACE=/data \
    FIRESIFT_CACHE_FOLDER=/data/cache \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false
VOLUME /data
CMD ["firesift", "serve"]
