# This workflow has been checked with actionlint, and has never run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    # Ubuntu has no package of Chromium, which the report's test needs.
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install what the actions need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Lint and test
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run

  # MSVC builds both APIs, static and shared, in each way. The outside program runs on Windows' software device for
  # Direct3D 12. There is no Vulkan driver, so the one for Vulkan is only built.
  windows:
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: powershell
          environment-name: pave
          condarc: |
            channels: [conda-forge]
          create-args: libvulkan-headers libvulkan-loader vulkan-memory-allocator=3.3.0
      - name: Test the package
        run: |
          $env:VULKAN_SDK = "$env:CONDA_PREFIX/Library"
          cmake -S tests/package -B build/package -DPAVE_TOOL=OFF "-DCMAKE_INCLUDE_PATH=$env:VULKAN_SDK/include"
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          ctest --test-dir build/package -C Debug -j 2 --output-on-failure --no-tests=error
