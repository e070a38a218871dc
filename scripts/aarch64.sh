# The libraries for a cross build. Sourced by ./dev.

CROSS_PACKAGES=(g++-aarch64-linux-gnu qemu-user)

# Prints a folder with Debian's arm64 packages of our libraries. They are fetched with package lists of their own and
# only unpacked, so that the machine's packages stay as they are.
aarch64_sysroot() (
  set -e
  local folder=$CACHE/sysroot-aarch64 wanted=("${LIBRARY_PACKAGES[@]}" libc6-dev python3) archive link
  if [[ $(cat "$folder/packages" 2>/dev/null) != "${wanted[*]}" ]]; then
    echo "Fetching the libraries for aarch64" >&2
    local state=$folder/apt
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
      -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    "${apt[@]}" update >&2
    "${apt[@]}" install --download-only --no-install-recommends -y "${wanted[@]}" >&2
    for archive in "$state"/archives/*.deb; do dpkg-deb --extract "$archive" "$folder"; done
    rm -r "$state"
    # An absolute link would lead to the machine's own files.
    find "$folder" -lname '/*' | while read -r link; do ln -sfnr "$folder$(readlink "$link")" "$link"; done
    echo "${wanted[*]}" >"$folder/packages"
  fi
  echo "$folder"
)
