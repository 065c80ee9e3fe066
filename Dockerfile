# docker build --tag mien .
# docker build --tag mien:cuda --target cuda .

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/mien/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
RUN python -m venv /opt/mien
RUN --mount=target=/source pip install /source
RUN NUMBA_CACHE_DIR=/opt/mien/kernels python -m mien.runtime.precompile \
    && chmod -R a+rX /opt/mien/kernels
# numba reads a cache only where it may write, and /dev/shm is writable even in a read-only container.
ENV NUMBA_CACHE_DIR=/dev/shm/mien HOME=/dev/shm MIEN_HOST=0.0.0.0
# Recordings are spooled here, so it stays writable in a read-only container.
VOLUME /tmp
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=120s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ.get('MIEN_PORT', 8000)); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sh", "-c", "cp -RT /opt/mien/kernels $NUMBA_CACHE_DIR; exec mien \"$@\"", "mien"]
CMD ["serve"]

# The driver comes from the host, and the rest of CUDA from wheels.
FROM base AS cuda
RUN --mount=target=/source pip install '/source[cuda]'
ENV MIEN_DEVICE=cuda NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

FROM base AS cpu
USER 10001:10001
