# From the top of the repository: docker build --file config/Dockerfile --tag inbound .
FROM python:3.14-slim AS build
# For several hosts: --build-arg EXTRAS=[cluster]
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY inbound inbound
RUN python -m venv /opt/inbound \
    && /opt/inbound/bin/pip install --no-cache-dir --constraint constraints.txt ".$EXTRAS"

FROM python:3.14-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gnupg openssh-client tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/inbound inbound \
    && install --directory --owner inbound --group inbound --mode 700 /var/lib/inbound
COPY --from=build /opt/inbound /opt/inbound
ENV PATH=/opt/inbound/bin:$PATH \
    INBOUND_CONFIG=/etc/inbound/inbound.toml \
    INBOUND_STATE_DIR=/var/lib/inbound
USER 10001:10001
VOLUME /var/lib/inbound
# tini passes signals on, and reaps gpg's agents.
ENTRYPOINT ["tini", "--", "inbound"]
CMD ["watch"]
