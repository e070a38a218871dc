# What the checks of the packages share: a scratch folder outside the checkout, and check_installed PREFIX [CLASS...].
source scripts/install.sh
scratch=$(mktemp -d)
environment="$scratch/new environment" # a space breaks a plain #! line
trap 'rm -rf "$scratch"' EXIT

check_installed() {
  local prefix=$1 classes=("${@:2}")
  ((${#classes[@]})) || classes=(Program PythonPackage)
  SPARSEFLOW_BUILD=$prefix PYTHONPATH=tests/support:tests/peers python3 -B -m unittest "${classes[@]/#/check_installed.}"
}

# check_with_pip PYTHON PIP_ARGUMENT... installs into the new environment $environment, and checks that.
check_with_pip() {
  echo "-- $("$1" --version): pip install ${*:2}"
  rm -rf "$environment"
  "$1" -m venv "$environment"
  (cd "$scratch" && "$environment/bin/pip" install --quiet --disable-pip-version-check "${@:2}")
  check_installed "$environment"
}
