# From the repository's root: docker build --file deploy/Dockerfile --tag registry.example/tagwright:0.1.0 .
FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tagwright-cli

# Go checks each module against its checksum database, and builds them for any architecture.
FROM golang:1.26-trixie AS programs
ARG HELM_VERSION=v4.2.0
ARG KUSTOMIZE_VERSION=v5.8.1
ENV CGO_ENABLED=0
RUN helm="helm.sh/helm/${HELM_VERSION%%.*}" \
    && go install -trimpath -ldflags "-s -w -X $helm/internal/version.version=$HELM_VERSION" "$helm/cmd/helm@$HELM_VERSION" \
    && go install -trimpath -ldflags "-s -w" "sigs.k8s.io/kustomize/kustomize/v5@$KUSTOMIZE_VERSION"
# The credential helpers for ECR, Artifact Registry and ACR. The last has no release with workload identity.
RUN go install -trimpath -ldflags "-s -w" github.com/awslabs/amazon-ecr-credential-helper/ecr-login/cli/docker-credential-ecr-login@v0.13.0 \
    && go install -trimpath -ldflags "-s -w" github.com/GoogleCloudPlatform/docker-credential-gcr/v2@v2.2.2 \
    && go install -trimpath -ldflags "-s -w" github.com/chrismellard/docker-credential-acr-env@v0.0.0-20230304212654-82a0ddb27589

FROM debian:trixie-slim
# git starts ssh and gpg, and tini reaps what they leave behind. ssh needs its user in /etc/passwd.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git gpg gpg-agent openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 tagwright \
    && useradd --uid 65532 --gid 65532 --create-home tagwright
COPY --from=programs /go/bin/ /usr/local/bin/
COPY --from=build /source/target/release/tagwright /usr/local/bin/
USER 65532:65532
WORKDIR /home/tagwright
ENTRYPOINT ["tini", "--", "tagwright"]
CMD ["controller"]
