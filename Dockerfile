# docker build -t lockbench .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which the version is read.
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /lockbench ./cmd/lockbench \
    && CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH scripts/notices.sh >/THIRD_PARTY_NOTICES.txt

# Not scratch: lockbench needs /bin/sh, which ends its child processes if it is killed.
FROM alpine:3
COPY --from=build /lockbench /usr/local/bin/lockbench
COPY --from=build /THIRD_PARTY_NOTICES.txt /usr/local/share/lockbench/
USER 65532:65532
ENTRYPOINT ["lockbench"]
