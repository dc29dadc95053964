# Build from the repository's root: docker build -f operator/Dockerfile .
ARG BASE=docker.io/library/python:3.13-slim

FROM ${BASE} AS wheel
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY runner-image/batchline runner-image/batchline
COPY operator/batchline_operator operator/batchline_operator
RUN python3 -m pip wheel --no-cache-dir --no-deps --wheel-dir /dist .

FROM ${BASE}
COPY requirements/runtime.txt /usr/share/batchline/requirements.txt
RUN python3 -m pip install --no-cache-dir --require-hashes -r /usr/share/batchline/requirements.txt \
    && useradd --uid 65532 --user-group --no-create-home batchline
COPY --from=wheel /dist /usr/share/batchline
RUN python3 -m pip install --no-cache-dir --no-deps /usr/share/batchline/*.whl
# A platform may assign a user that the image does not know, and kopf asks for the name.
ENV USER=batchline
USER 65532:65532
ENTRYPOINT ["python3", "-m", "batchline_operator.kube"]
