# From the repository's root: docker build --file deploy/Dockerfile --tag crowdchat .
FROM python:3.11-slim-bookworm

# requirements.txt adds torch, for a machine that runs models.
ARG REQUIREMENTS=requirements-web.txt
ENV PIP_NO_CACHE_DIR=1 CROWDCHAT_HOME=/data/home HF_HOME=/data/huggingface

COPY requirements-web.txt requirements.txt /source/
RUN pip install --requirement /source/$REQUIREMENTS
COPY pyproject.toml README.md /source/
COPY annotation /source/annotation
COPY crowdchat /source/crowdchat
COPY evaluation /source/evaluation
COPY lobby /source/lobby
RUN pip install --no-deps /source && rm -r /source
RUN useradd --create-home crowdchat && install --directory --owner crowdchat --mode 700 /data

USER crowdchat
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
CMD ["crowdchat", "serve", "--host", "0.0.0.0"]
