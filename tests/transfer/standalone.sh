#!/usr/bin/env bash
# Builds and installs a copy of transfer/ away from the rest of the tree, builds a program against
# the installed package, and runs that and the bench on a simulated machine.
set -euo pipefail
copysim=$1
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cp -r "$here/../../transfer" source
# Few, unoptimised compilations keep this quick.
cmake -S source -B build -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_INSTALL_PREFIX="$scratch/prefix"
cmake --build build --parallel 2
cmake --install build
if { cat build/CMakeCache.txt; readelf -d prefix/bin/copysim-bench; } |
  grep -iE '(lib|/|^)(systemc|llvm)'; then
  echo "transfer/ must not need SystemC or LLVM" >&2
  exit 1
fi
rm -rf source build

cmake -S "$here/consumer" -B consumer -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build consumer
"$copysim" run -- consumer/round_trip
"$copysim" run -- prefix/bin/copysim-bench --sizes 4K --repeats 1
