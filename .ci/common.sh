# shellcheck shell=bash
# What the scripts for other platforms share. Each takes the wheel as its argument, and works in a folder of its own.
set -euo pipefail
wheel=$(realpath "$1")
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export PYTEST_ADDOPTS="-q -p no:cacheprovider ${PYTEST_ADDOPTS-}"

# conda_environment FOLDER ARGUMENT...
conda_environment() {
    micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# install_for_other_platform FOLDER ARGUMENT...: installs for the Python 3.12 of another platform, without running it.
install_for_other_platform() {
    python3 -m pip install --quiet --no-compile --no-warn-conflicts --only-binary :all: --python-version 3.12 --target "$@"
}
