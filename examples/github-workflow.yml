# For .github/workflows/ in a project that calls copysim_add_check(NAME upload ...).
# It takes copysim's Debian package from the address in the repository variable COPYSIM_DEB_URL.
name: copies
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install
        env:
          COPYSIM_DEB_URL: ${{ vars.COPYSIM_DEB_URL }}
        run: |
          apt-get update
          apt-get install -y ca-certificates cmake curl g++ git hipcc libamdhip64-dev ninja-build
          curl --fail --location --output /tmp/copysim.deb "$COPYSIM_DEB_URL"
          apt-get install -y /tmp/copysim.deb
      - uses: actions/checkout@v4
      - name: Build
        run: cmake -B build -G Ninja && cmake --build build
      - name: Check the copies
        run: ctest --test-dir build -L copysim --output-on-failure
      - name: Explain
        if: always()
        run: |
          cat build/copysim/*/check.md >> "$GITHUB_STEP_SUMMARY"
          copysim report baselines/upload.json build/copysim/upload
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: copysim
          path: |
            build/copysim/*/report.html
            build/copysim/*/check.xml
            build/copysim/*/benchmark.json
