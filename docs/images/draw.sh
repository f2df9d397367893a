#!/usr/bin/env bash
# Redraws the pictures of the docs. Needs gtkwave, xvfb, xauth and fonts-dejavu-core.
set -euo pipefail
images=$(cd "$(dirname "$0")" && pwd)
railcast() { cargo run --quiet --release --manifest-path "$images/../../Cargo.toml" -- "$@" >/dev/null; }
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
rm -f "$images"/*.svg
cd "$scratch"

railcast run "$images/../../sim/scenarios/figure-06.toml" --waves exchange.vcd --plot "$images/exchange.svg"
cat >grab.tcl <<'TCL'
catch {
    gtkwave::nop
    gtkwave::/File/Grab_To_File $::env(PICTURE)
}
gtkwave::/File/Quit
TCL
PICTURE=$images/gtkwave.png timeout 60 xvfb-run -a -s '-screen 0 1500x900x24' gtkwave -S grab.tcl exchange.vcd exchange.gtkw

railcast sweep --nodes 16 --bytes 512KiB --vary algorithm=grouped-exchange,trees,multicast \
    --vary rails=1,2,4 --vary memory.bandwidth=2GB/s,3GB/s,5GB/s,8GB/s,12GB/s,20GB/s --plot "$images/memory-study.svg"
railcast sweep --nodes 128 --bytes 1MiB --set fabric.leaf=16 --vary algorithm=grouped-exchange,trees,leaf-trees \
    --vary fabric.spines=1,2,4,8,16 --plot "$images/oversubscription.svg"
