#!/usr/bin/env bash
# What fresh_root.sh runs inside its root. It stops at the first thing that is not as it should be.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; tail -n 40 /root/said' ERR
[[ -d /root/first-release && $(systemd-detect-virt) == systemd-nspawn ]] ||
  { echo "This wipes a shop. Run it only through: make install-trial" && exit 1; }
cd /root
umask 077
chmod -R go-rwx clone

step() { echo "[$SECONDS s] $*"; }
installs() { clone/deploy/install.sh "$@" >printed 2>said; }
said() { grep -qF -- "$1" said; }
refuses() {
  if installs "${@:2}"; then return 1; fi
  said "$1"
}
visit() { /root/tools/bin/python clone/tests/deploy/visitor.py "$1"; }
release() { readlink /opt/holdfirst/current; }
revision() { (holdfirst doctor 2>&1 || true) | grep -oP 'Migrations are up to date, at \K\d+'; }
healthy() { curl -fsk --retry 20 --retry-delay 1 --retry-all-errors -o /dev/null https://localhost/healthz; }

add_migration() {
  local versions=(clone/migrations/versions/[0-9]*.py) last
  last=$(basename "${versions[-1]}" | cut -d _ -f 1)
  cat >"clone/migrations/versions/$1_trial.py" <<END
from alembic import op
revision, down_revision = "$1", "$last"
def upgrade():
    op.execute("CREATE TABLE trial_$1 (order_id integer REFERENCES orders)")
END
}
break_start() { sed -i.whole 's/^    Server(/    raise SystemExit("broken on purpose"); Server(/' clone/commands/serve.py; }
mend_start() { mv clone/commands/serve.py{.whole,}; }

while_selling() {
  rm -f enough
  visit keep_buying &
  local buyer=$!
  "$@"
  touch enough
  wait $buyer
  visit find_every_sale
}

# That of the checkout which is named.
use_the_sandbox() {
  systemctl stop sandbox 2>/dev/null || true
  systemd-run --quiet --unit sandbox --working-directory "/root/$1" \
    -E REQUESTS_CA_BUNDLE=/var/lib/caddy/.local/share/caddy/pki/authorities/local/root.crt \
    /root/tools/bin/python -m sandbox --webhook-url https://localhost/webhooks/stripe
  cat >>/etc/holdfirst.env <<END
HOLDFIRST_STRIPE_SECRET_KEY=sk_test_trial
HOLDFIRST_STRIPE_WEBHOOK_SECRET=whsec_sandbox
HOLDFIRST_STRIPE_API_BASE=http://127.0.0.1:12111
END
}

first_install() {
  step "A taken port is refused"
  systemd-run --quiet --unit other-server systemd-socket-activate --listen 127.0.0.1:80 true
  refuses "Port 80 is taken by systemd-socket" localhost
  systemctl stop other-server

  step "First install, and a second run at the same time"
  local began=$SECONDS
  clone/deploy/install.sh HTTPS://LocalHost/ >first-link 2>first-said &
  sleep 2
  refuses "already running" localhost
  wait $! || { cat first-said && false; }
  step "It took $((SECONDS - began)) s"
  curl -fsk "$(<first-link)" | grep -c 'type="password"' >/dev/null
  systemd-analyze verify holdfirst.service
  systemd-analyze security holdfirst.service | tail -n 1
  refuses "This shop is at https://localhost" other.localhost
}

first_sale() {
  step "Commands, an upload of 200 MB, a sale, its download and its PDF"
  # The sandbox must outlive the releases.
  python3 -m venv tools
  cp -a /opt/holdfirst/current/lib tools/
  use_the_sandbox clone
  echo HOLDFIRST_BACKUPS_KEPT=0 >>/etc/holdfirst.env # until there is a file to back up
  systemctl restart holdfirst
  cp clone/examples/shop.toml "my \$HOME 100%n.toml"
  holdfirst catalogue load "my \$HOME 100%n.toml"
  echo "correct horse battery" | holdfirst staff add owner@shop.example --role owner --password-stdin
  holdfirst api-key create trial >key
  healthy
  visit upload_buy_and_download
  sed -i /BACKUPS_KEPT/d /etc/holdfirst.env
  systemctl restart holdfirst
}

nightly_backup() {
  step "The shop backs itself up, under its unit"
  timeout 120 bash -c 'until holdfirst backups 2>/dev/null | grep zip; do sleep 3; done'
}

# Its argument is the number of a migration to add.
goes_back() {
  step "A version that migrates and then does not start is undone, while a buyer keeps buying"
  local before
  before="$(release) $(revision)"
  add_migration "$1"
  break_start
  while_selling refuses "The old version is running again"
  said "Undoing the migration"
  [[ "$(release) $(revision)" == "$before" ]]
  mend_start
}

upgrades() {
  step "An upgrade, while a buyer keeps buying"
  echo "# The owner's" | tee -a /etc/holdfirst.env >>/etc/caddy/holdfirst.caddy
  local settings
  settings=$(cat /etc/holdfirst.env /etc/caddy/*)
  while_selling installs
  [[ $(<printed) == https://localhost/staff && $(revision) == "$1" ]]
  [[ $(cat /etc/holdfirst.env /etc/caddy/*) == "$settings" ]]
}

failures_change_nothing() {
  step "A failed build, and a failed backup"
  local before
  before="$(ls /opt/holdfirst/releases) $(release) $(revision)"
  echo "not a requirement!" >>clone/requirements.txt
  refuses "The build failed"
  sed -i '$d' clone/requirements.txt
  echo "in the way" >/var/lib/holdfirst/before-upgrade.zip
  refuses "The backup failed"
  rm /var/lib/holdfirst/before-upgrade.zip
  [[ "$(ls /opt/holdfirst/releases) $(release) $(revision)" == "$before" ]]
  healthy
}

# Leaves the installer waiting, as $installer, for a version that has migrated and hangs.
start_hanging() {
  add_migration "$1"
  sed -i.whole "s/^    Server(/    print('hanging $1', flush=True); __import__('time').sleep(999); Server(/" \
    clone/commands/serve.py
  clone/deploy/install.sh >printed 2>said &
  installer=$!
  until journalctl -u holdfirst | grep -c "hanging $1" >/dev/null; do
    kill -0 $installer
    sleep 1
  done
  mend_start
}

killed() {
  step "A run that is killed after the migration is undone by the next"
  start_hanging "$1"
  kill -KILL $installer
  wait $installer || true
  sleep 1 # its last child has the lock
  refuses "This shop is at" other.localhost
  said "Undoing the migration"
  healthy
  visit find_every_sale
}

never_over_a_sale() {
  step "A run that is interrupted does not undo a sale that another machine took"
  start_hanging "$1"
  local releases=(/opt/holdfirst/releases/*)
  systemd-run --quiet --unit other-machine --uid holdfirst -p EnvironmentFile=/etc/holdfirst.env \
    -E HOLDFIRST_DATA_DIR=/var/lib/holdfirst "${releases[-1]}/bin/python" -m gunicorn wsgi:app \
    --threads 4 --chdir "$(echo "${releases[-1]}"/lib/python3*/site-packages/holdfirst)"
  visit buy
  systemctl stop other-machine
  kill -TERM $installer
  wait $installer || true
  said "going back could lose a sale"
  installs
  [[ $(revision) == "$1" ]]
  visit find_every_sale
}

restore_a_nightly_backup() {
  local nightly
  cp -r /var/lib/holdfirst/backups copied
  nightly=(copied/*.zip)
  find /var/lib/holdfirst -mindepth 1 -delete
  holdfirst restore "${nightly[-1]}"
  diff -r copied/files /var/lib/holdfirst/files
}

restore_onto_postgresql() {
  step "A backup in root's folder, restored into an empty shop on PostgreSQL"
  holdfirst backup shop.zip
  [[ $(stat -c '%U %a' shop.zip) == "root 600" ]]
  (umask 022 && apt-get install -y --no-install-recommends postgresql >said 2>&1)
  (cd / && runuser -u postgres -- psql -qc "CREATE USER shop PASSWORD 'secret'" -c "CREATE DATABASE shop OWNER shop")
  systemctl stop holdfirst
  restore_a_nightly_backup
  find /var/lib/holdfirst -mindepth 1 -delete
  echo HOLDFIRST_DATABASE_URL=postgresql://shop:secret@127.0.0.1/shop >>/etc/holdfirst.env
  systemctl start holdfirst # as on a new server
  healthy
  systemctl stop holdfirst
  holdfirst restore shop.zip
  systemctl start holdfirst
  healthy
  visit find_every_sale
  holdfirst audit --stripe
}

other_machines() {
  step "A migration is refused while another machine is connected"
  systemd-run --quiet --unit other-machine psql postgresql://shop:secret@127.0.0.1/shop \
    -c "SET client_connection_check_interval = 100" -c "SELECT pg_sleep(999)"
  refuses "something else is connected"
  systemctl stop other-machine
  healthy
}

wipe() {
  systemctl --quiet disable --now holdfirst
  rm -rf /opt/holdfirst /var/lib/holdfirst /etc/holdfirst.env /etc/caddy/* /usr/local/bin/holdfirst \
    /usr/local/lib/systemd/system/holdfirst.service sales
  systemctl daemon-reload
}

installed_by_hand() {
  step "The first release, installed by its own manual, is upgraded"
  wipe
  (
    umask 022
    python3 -m venv /opt/holdfirst && /opt/holdfirst/bin/pip install ./first-release >said 2>&1
    cp first-release/deploy/holdfirst.service /etc/systemd/system/
    printf 'localhost {\n    reverse_proxy 127.0.0.1:8000\n}\n' >/etc/caddy/Caddyfile
  )
  echo HOLDFIRST_PUBLIC_URL=https://localhost >/etc/holdfirst.env
  use_the_sandbox first-release
  systemctl --quiet enable --now holdfirst
  systemctl reload caddy
  healthy
  local by_hand=(systemd-run --quiet --pipe --uid holdfirst -p EnvironmentFile=/etc/holdfirst.env
    -E HOLDFIRST_DATA_DIR=/var/lib/holdfirst /opt/holdfirst/bin/holdfirst)
  "${by_hand[@]}" catalogue load - <first-release/examples/shop.toml
  "${by_hand[@]}" api-key create trial >key
  visit buy
  break_start
  refuses "The old version is running again"
  said "Undoing the migration"
  mend_start
  visit buy
  installs
  visit find_every_sale
  "${by_hand[@]}" audit
  [[ ! -e /etc/systemd/system/holdfirst.service && -e /etc/caddy/holdfirst.caddy ]]
  systemctl --quiet is-enabled holdfirst
}

beside_other_sites() {
  step "A first install keeps the other sites of a Caddyfile"
  wipe
  (umask 022 && printf 'http://other.localhost {\n\trespond "Another site"\n}\n' >/etc/caddy/Caddyfile)
  installs localhost
  [[ $(curl -fs http://other.localhost) == "Another site" ]]
  healthy
}

on_sqlite() {
  goes_back 9001
  nightly_backup
  upgrades 9001
}

on_postgresql() {
  restore_onto_postgresql
  goes_back 9002
  nightly_backup
  other_machines
  killed 9003
  never_over_a_sale 9004
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  (($#)) || set -- on_sqlite failures_change_nothing on_postgresql installed_by_hand beside_other_sites
  first_install
  first_sale
  for part; do "$part"; done
  step "All is as it should be."
fi
