# Any image with Go 1.26 or later on its PATH will do.
ARG BUILDER=docker.io/library/golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
ARG VERSION=v0.0.0-dev
RUN --mount=type=cache,target=/cache \
    CGO_ENABLED=0 GOCACHE="${GOCACHE:-/cache/build}" GOMODCACHE="${GOMODCACHE:-/cache/modules}" \
    go build -trimpath -buildvcs=false -o /out/ \
    -ldflags "-s -w -X github.com/kubemirage/kubemirage/internal/version.Version=${VERSION}" \
    ./cmd/apiserver ./cmd/csi-driver ./cmd/kubectl-mirage

FROM scratch
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["/usr/local/bin/apiserver"]
