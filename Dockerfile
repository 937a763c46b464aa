# One image for the server, the deploy step and both workers. PyPI's torch brings its own CUDA libraries.
FROM python:3.14-slim-trixie

ENV PYTHONUNBUFFERED=1 PYTHONUTF8=1 PIP_NO_CACHE_DIR=1

# train.compile builds its kernels as it starts.
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*

COPY . /tmp/hanying
RUN pip install --constraint /tmp/hanying/constraints.txt "/tmp/hanying[onnx,ctranslate2]" && rm -rf /tmp/hanying

# A new named volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home --uid 1000 hanying && install -d -o hanying -g hanying /artifacts /project
USER hanying
ENV HANYING_ARTIFACTS=/artifacts
WORKDIR /project

CMD ["hanying", "--help"]
