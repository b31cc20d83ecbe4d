# A tag such as v0.2.0 makes a draft release. Started by hand, it builds and checks everything, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Check that the tag is the version, and that the changelog has it
        if: github.event_name == 'push'
        run: |
          version=${GITHUB_REF_NAME#v}
          grep --fixed-strings --line-regexp "version = \"$version\"" Cargo.toml
          grep --fixed-strings --line-regexp "## $version" CHANGELOG.md

  binary:
    needs: version
    strategy:
      fail-fast: false
      # Each is built on its own kind of machine, so that it can be run there.
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/rollcall${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
      - name: Install musl's C compiler, for SQLite, ring and mimalloc
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Build
        run: cargo build --release --locked --target "$TARGET"
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: file "$BINARY" | grep --extended-regexp 'static(ally|-pie) linked'
      - name: Run it
        run: .ci/smoke "$BINARY"
      - name: Pack
        run: |
          name=rollcall-$TARGET
          mkdir "$name" dist
          cp -R "$BINARY" LICENSE README.md CHANGELOG.md config deploy docs "$name"
          if [[ $RUNNER_OS == Windows ]]; then 7z a "dist/$name.zip" "$name"; else tar -czf "dist/$name.tar.gz" "$name"; fi
      - uses: actions/upload-artifact@v7
        with: { name: "${{ matrix.target }}", path: dist, if-no-files-found: error }

  image:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Build
        run: docker build --tag "rollcall:$ARCHITECTURE" .
      - name: Run it, and stop it cleanly
        run: |
          docker run --detach --name rollcall --publish 127.0.0.1:7655:7655 "rollcall:$ARCHITECTURE"
          trap 'docker logs rollcall' EXIT
          curl --fail --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:7655/readyz
          token=$(docker exec rollcall rollcall token ada)
          curl --fail --header "Authorization: Bearer $token" --data '{}' http://127.0.0.1:7655/v1/heartbeat
          docker stop -t 30 rollcall
          [[ $(docker wait rollcall) == 0 ]]
      - name: Pack
        run: |
          mkdir dist
          docker save "rollcall:$ARCHITECTURE" | gzip >"dist/rollcall-image-$ARCHITECTURE.tar.gz"
      - uses: actions/upload-artifact@v7
        with: { name: "image-${{ matrix.architecture }}", path: dist, if-no-files-found: error }

  publish:
    if: github.event_name == 'push'
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v7
        with: { path: dist, merge-multiple: true }
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum rollcall-* >SHA256SUMS)
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { inside = $0 == heading; next } inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" --notes-file notes.md dist/*
      - name: Push the image
        if: vars.IMAGE != ''
        env:
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          name=$IMAGE:${GITHUB_REF_NAME#v}
          for architecture in amd64 arm64; do
            docker load --input "dist/rollcall-image-$architecture.tar.gz"
            docker tag "rollcall:$architecture" "$name-$architecture"
            docker push "$name-$architecture"
          done
          docker buildx imagetools create --tag "$name" "$name-amd64" "$name-arm64"
