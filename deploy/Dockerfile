# From the repository's root: docker build -f deploy/Dockerfile -t dialtongue .
# With --build-arg BAKE=auto or BAKE=fast, the weights are in the image and it needs no network.
FROM rust:1-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bins
ARG BAKE=classic
RUN mkdir /weights && DIALTONGUE_CACHE=/weights target/release/dialtongue models pull "$BAKE"

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/dialtongue /source/target/release/dialtongue-server /usr/local/bin/
COPY --from=build --chown=65532:65532 /weights /var/cache/dialtongue
# The server will not start on these addresses without DIALTONGUE_API_KEY or another guard.
ENV DIALTONGUE_CACHE=/var/cache/dialtongue DIALTONGUE_LISTEN=0.0.0.0:50051 DIALTONGUE_HTTP_LISTEN=0.0.0.0:8080
USER 65532:65532
EXPOSE 50051 8080
ENTRYPOINT ["/usr/local/bin/dialtongue-server"]
