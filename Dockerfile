FROM debian:12 AS build
WORKDIR /weir
COPY . .
RUN scripts/package deb

FROM debian:12-slim
# The user is made first, so that its number, which volumes keep, is the same in every build.
# hadolint ignore=DL3008
RUN --mount=from=build,source=/weir/build/packages,target=/packages \
    useradd --uid 10001 --user-group --home-dir /var/lib/weir --shell /usr/sbin/nologin weir \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates /packages/*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
WORKDIR /var/lib/weir
VOLUME /var/lib/weir
EXPOSE 8081
ENTRYPOINT ["weir"]
CMD ["--help"]
