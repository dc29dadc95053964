# Build from the repository's root: docker build -f runner-image/Dockerfile .
# The image for jobs that name none, and a base for applications' own.
ARG BASE=docker.io/library/python:3.13-slim

FROM ${BASE}
# In a pod, the operator's copy of the package comes first. This one lets tests in a build import it.
COPY runner-image/batchline /usr/share/batchline/batchline
RUN echo /usr/share/batchline >"$(python3 -c 'import site; print(site.getsitepackages()[0])')/batchline.pth" \
    && useradd --uid 65532 --user-group --create-home batchline
WORKDIR /app
USER 65532:65532
