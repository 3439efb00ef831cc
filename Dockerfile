FROM python:3.11-slim-bookworm AS build

# "cpu", or a CUDA build of PyTorch such as "cu130". Those bring their own CUDA libraries.
ARG TORCH=cpu
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir uv==0.13.15 \
    && python -m venv /opt/citeprobe \
    && uv pip install --no-cache --compile-bytecode --python /opt/citeprobe --torch-backend "$TORCH" \
        --constraint constraints.txt .

FROM python:3.11-slim-bookworm

RUN useradd --uid 1000 --create-home citeprobe && install --directory --owner citeprobe /data
COPY --from=build /opt/citeprobe /opt/citeprobe
ENV PATH=/opt/citeprobe/bin:$PATH \
    HF_HOME=/data/huggingface \
    CITEPROBE_HOME=/data/citeprobe \
    CITEPROBE_HOST=0.0.0.0 \
    CITEPROBE_PORT=8000
USER 1000
WORKDIR /home/citeprobe
VOLUME /data
EXPOSE 8000
# The first start downloads the model.
HEALTHCHECK --start-period=30m --timeout=10s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['CITEPROBE_PORT'])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["citeprobe"]
CMD ["serve"]
