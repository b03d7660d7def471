#!/bin/sh
# Installs the named Debian packages that are missing. PACKAGE=COMMAND counts as missing only if COMMAND is not found.
# If apt is unusable, it exits with status 0: the caller has a fallback or a more specific error message.
set -eu

is_present() {
  case $1 in
    *=*) command -v "${1#*=}" >/dev/null ;;
    *) dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null | grep -qx installed ;;
  esac
}

can_sudo() {
  command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

command -v apt-get >/dev/null || exit 0
missing=
for requirement; do
  is_present "$requirement" || missing="$missing ${requirement%=*}"
done
[ -n "$missing" ] || exit 0

echo "Missing packages:$missing" >&2
if [ "$(id -u)" = 0 ]; then
  apt="env DEBIAN_FRONTEND=noninteractive apt-get -qq"
elif can_sudo; then
  apt="sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq"
else
  echo "Skipping them: installation requires root or sudo." >&2
  exit 0
fi
$apt update >&2 || true # one unreachable source must not block the others
for package in $missing; do
  $apt install --yes --no-install-recommends "$package" >&2 || echo "Skipping $package: installation failed." >&2
done
