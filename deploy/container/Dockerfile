# From the top of the checkout: docker build -f deploy/container/Dockerfile -t repogate:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && deploy/container/rootfs.sh target/release/repogate /rootfs

FROM scratch
COPY --from=build /rootfs /
COPY --from=build --chown=65532:65532 /rootfs/var/lib/repogate /var/lib/repogate
ENV PATH=/usr/local/bin:/usr/bin
USER 65532:65532
VOLUME /var/lib/repogate
WORKDIR /etc/repogate
EXPOSE 3128
ENTRYPOINT ["/usr/local/bin/repogate"]
CMD ["serve", "--config", "/etc/repogate/repogate.yaml"]
