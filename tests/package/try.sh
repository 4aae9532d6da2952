#!/usr/bin/env bash
# try.sh PREFIX FOLDER: uses the copysim under PREFIX as a newcomer would, working below FOLDER.
set -euo pipefail
prefix=$1
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d "$2/user-XXXXXX")"
export HOME=$PWD PATH=$prefix/bin:$PATH
examples=$prefix/share/doc/copysim/examples
exec 3>&2 >log 2>&1
trap 'cat log >&3' ERR

cp "$examples/pipeline.hip" "$examples/tiles.cpp" .
hipcc --offload-arch=gfx906 -O1 pipeline.hip -o pipeline
copysim run -o hip -- ./pipeline
# The example moves 16 MiB each way, three times.
(($(grep -c "\"bytes\": $((48 << 20))," hip/summary.json) >= 2))
copysim run --runtime rocr -o rocr -- ./pipeline
compgen -G '.cache/copysim/*.comgr'

g++ -std=c++20 tiles.cpp -lOpenCL -o tiles
copysim run -m rpi3 -o opencl -- ./tiles
grep -q vpm_dma opencl/summary.json

copysim sweep --trace hip --vary host_link.lanes=4,8,16 -o lanes
copysim report lanes
copysim bench sweep --sizes 4K,1M -o bench
copysim validate --data bench/bench.json -o validation

cmake -S "$here/consumer" -B consumer -DCMAKE_PREFIX_PATH="$prefix"
cmake --build consumer --target round_trip copysim-update-baselines
ctest --test-dir consumer --no-tests=error --output-on-failure
echo "The installation in $prefix works" >&3
