# The Rust tensorflow crate, unmodified, passes its own tests and runs its examples on our library.
set -euo pipefail
source scripts/install.sh
need_packages pkg-config libssl-dev
hash cargo 2>/dev/null || PATH=$(conda_environment rust rust)/bin:$PATH

prefix=$PWD/build/release/tensorflow
cmake --install build/release --component tensorflow --prefix "$prefix" >/dev/null
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
export CARGO_TARGET_DIR=$CACHE/rust-target CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0

cargo run --quiet --manifest-path examples/rust/Cargo.toml -- tests/conformance
# Where pkg-config finds nothing, the crate downloads TensorFlow.
ldd "$CARGO_TARGET_DIR/debug/sparse_ops" | grep "=> $prefix/lib/libtensorflow.so.2"

# The crate's tests write beside its sources, so they run in a copy.
fetched=$(cargo metadata --format-version 1 --manifest-path examples/rust/Cargo.toml | grep -oP '[^"]*/tensorflow-0\.21\.0(?=/Cargo\.toml")')
cp -ru "$fetched" "$CACHE"
cd "$CACHE/tensorflow-0.21.0"
cargo test --quiet --features eager --lib
# Two of its doc tests are not Rust programs, and compile with no library.
cargo test --quiet --features eager --doc -- --skip src/eager.rs --skip src/checkpoint.rs
for example in addition regression regression_checkpoint regression_savedmodel xor; do
  cargo run --quiet --features eager --example $example | tail -n 4
done
ldd "$CARGO_TARGET_DIR/debug/examples/xor" | grep "=> $prefix/lib/libtensorflow.so.2"
