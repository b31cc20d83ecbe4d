# This file is untested.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /data rollcall
COPY --from=build /source/target/release/rollcall /usr/local/bin/
USER rollcall
ENV ROLLCALL_SERVER__LISTEN=0.0.0.0:7655 ROLLCALL_SERVER__DATA_DIR=/data
VOLUME /data
EXPOSE 7655
ENTRYPOINT ["rollcall"]
