# Builds the wheel and the tarball, with the workers for Arm boards and for Android. A tag also drafts a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12 # the packages need a glibc as new as this one's
      volumes:
        - /usr/local/lib/android/sdk/ndk:/opt/ndk:ro # the runner's own NDKs
    defaults:
      run:
        shell: bash
    steps:
      - name: Install the compiler
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends ca-certificates g++ git python3-venv unzip
      - uses: actions/checkout@v5
      - name: Build the Android workers
        run: |
          ANDROID_NDK_HOME=$(printf '%s\n' /opt/ndk/* | sort -V | tail -n 1)
          export ANDROID_NDK_HOME
          cat "$ANDROID_NDK_HOME/source.properties"
          ./dev cross android-aarch64
          ./dev cross android-x86_64
      - name: Make the packages
        run: ./dev package
      - name: Check that both hold the Android workers
        run: |
          mkdir unpacked
          unzip -q dist/*.whl -d unpacked
          tar -xf dist/*.tar.gz -C unpacked
          for prefix in unpacked/*.data/data unpacked/nndyno-*-linux-*; do
            for folder in "$prefix"/lib/nndyno/android-{aarch64,x86_64}; do
              test -x "$folder/nndyno-worker"
              grep -q /system/bin/linker64 "$folder/nndyno-worker"
              ls "$folder"/adapter-{tflite,litert,onnxruntime}.so
            done
            "$prefix/bin/nndyno" --version
          done
      - uses: actions/upload-artifact@v5
        with:
          name: packages
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
