# The tarball works where it is unpacked, with its own libraries. So does the .deb, whose dependencies apt can meet.
set -euo pipefail
source tests/peers/installed.bash
rm -f dist/*-linux-*.tar.gz dist/*.deb
./dev package

tar -xzf dist/*-linux-*.tar.gz -C "$scratch"
prefix=$(echo "$scratch"/sparseflow-*)
check_installed "$prefix" Program
[[ -e $prefix/lib/libtensorflow.so.2 && -e $prefix/share/doc/sparseflow/licences/libre2 ]]
[[ ! $(readelf --dynamic "$prefix"/{bin/*,lib/*.so} | grep -F "$CACHE") ]]
outside=$(ldd "$prefix"/{bin/sparseflow,lib/lib{sparseflow,sparseflow-arrow,tensorflow}.so} | grep -F '=>' | grep -vF "=> $prefix" |
  grep -vE 'lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+)\.so' || true)
[[ ! $outside ]] || { echo "The tarball lacks: $outside" >&2 && exit 1; }

[[ $SPARSEFLOW_TOOLS == system ]] || exit 0
[[ $(dpkg-deb --field dist/*.deb Depends) == *libre2* ]]
apt-get install --simulate --quiet=2 ./dist/*.deb >/dev/null
dpkg-deb --extract dist/*.deb "$scratch/root"
check_installed "$scratch/root/usr" Program Grpc
[[ ! $(find "$scratch/root" -name 'libtensorflow*') ]]
