# The runner's image with libraries that are slow to import, for a pool to preload.
FROM localhost/batchline-runner:dev
USER 0
RUN python3 -m pip install --no-cache-dir --only-binary :all: pandas==2.3.3
USER 65532:65532
