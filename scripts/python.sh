#!/bin/sh
# Runs Python with the packages of some requirements files. Usage: python.sh [-r REQUIREMENTS]... ARGUMENT...
# They are installed in a virtual environment outside the clone, unless CAMFGP_PYTHON names a Python that has them.
set -eu

environment=${XDG_CACHE_HOME:-$HOME/.cache}/camfgp/python

install_requirements() {
  if ! { [ -x "$environment/bin/pip" ] && "$environment/bin/python" -c ''; }; then
    python3 -c 'import ensurepip' 2>/dev/null || "$(dirname "$0")/install-packages.sh" python3-venv
    python3 -m venv --clear "$environment"
  fi
  installed_copy=$environment/installed-$(echo "$1" | tr / -)
  cmp -s "$1" "$installed_copy" && return
  echo "Installing $1 into $environment" >&2
  "$environment/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --requirement "$1" >&2
  cp "$1" "$installed_copy"
}

while [ "${1:-}" = -r ]; do
  [ -n "${CAMFGP_PYTHON:-}" ] || install_requirements "$2"
  shift 2
done
exec "${CAMFGP_PYTHON:-$environment/bin/python}" "$@"
