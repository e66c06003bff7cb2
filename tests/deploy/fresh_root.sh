#!/usr/bin/env bash
# `make install-trial`: boots a fresh Debian root with systemd as its first process, and runs
# inside_root.sh there. It needs root, debootstrap and systemd-container.
#
# The root shares this machine's network, to fetch packages, so ports 80, 443, 2019, 5432 and 8000
# must be free. BASE names a root to copy instead of making one, such as one that knows your mirrors.
# Arguments name the parts to run after the first sale, as at the end of inside_root.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d /var/tmp/holdfirst-trial.XXXXXX)
root=$work/root
shut_down() {
  if [[ ${container:-} ]]; then
    kill "$container" || true
    wait "$container" || true
  fi
  rm -rf --one-file-system "$work"
}
trap shut_down EXIT

if [[ ${BASE:-} ]]; then
  cp -a "$BASE" "$root"
else
  debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,git,ca-certificates \
    "${SUITE:-bookworm}" "$root" >"$work/debootstrap.log"
fi

# The checkout as it stands, and the first release to upgrade from.
mkdir "$root/root/"{clone,first-release}
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -C "$root/root/clone" -x
git archive 6650785 | tar -C "$root/root/first-release" -x

# Caddy makes its own certificate for the trial's name, and needs nothing beyond loopback.
install -D -m 644 /dev/stdin "$root/etc/systemd/system/caddy.service.d/loopback.conf" <<END
[Service]
IPAddressDeny=any
IPAddressAllow=localhost
END

SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --directory "$root" --boot --register=no \
  --keep-unit --console=passive --resolv-conf=copy-host --system-call-filter=bpf --quiet &
container=$!

inside() {
  nsenter --target "$(pgrep --parent "$container" --exact systemd)" --all \
    env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@"
}
for _ in {1..60}; do
  if inside test -S /run/dbus/system_bus_socket 2>/dev/null; then break; fi
  sleep 1
done
inside bash /root/clone/tests/deploy/inside_root.sh "$@"
