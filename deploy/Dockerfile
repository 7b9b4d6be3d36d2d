# From the repository's root: docker build --file deploy/Dockerfile --tag registry.example/tagwright:0.1.0 .
FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tagwright-cli

FROM debian:trixie-slim
# git starts ssh and gpg, and tini reaps what they leave behind. ssh needs its user in /etc/passwd.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git gpg gpg-agent openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 tagwright \
    && useradd --uid 65532 --gid 65532 --create-home tagwright
COPY --from=build /source/target/release/tagwright /usr/local/bin/
USER 65532:65532
WORKDIR /home/tagwright
ENTRYPOINT ["tini", "--", "tagwright"]
CMD ["controller"]
