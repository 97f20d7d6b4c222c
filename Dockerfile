ARG BASE=python:3.11.13-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY operator operator
RUN python3 -m venv /opt/poolfit \
    && PIP_CONSTRAINT=constraints.txt /opt/poolfit/bin/pip install --no-cache-dir . \
    && /opt/poolfit/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/poolfit /opt/poolfit
# Nothing is written at run time, so any uid and a read-only root will do.
ENV PATH=/opt/poolfit/bin:$PATH PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1 POOLFIT_LISTEN=:8080
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["poolfit"]
CMD ["run"]
