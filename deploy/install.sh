#!/usr/bin/env bash
# Installs Holdfirst on Debian or Ubuntu, or upgrades it. docs/deployment.md says what it does.
set -euo pipefail

USAGE='Usage: sudo deploy/install.sh [--own-proxy] DOMAIN   to install, as in shop.example
       sudo deploy/install.sh                        to upgrade'

CLONE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
HOME_DIR=/opt/holdfirst
CURRENT=$HOME_DIR/current
# While this exists, an upgrade is neither finished nor undone.
JOURNAL=$HOME_DIR/upgrading
SETTINGS=/etc/holdfirst.env
BACKUP=/var/lib/holdfirst/before-upgrade.zip
SNAPSHOT=/var/lib/holdfirst/before-migration
UNIT=/usr/local/lib/systemd/system/holdfirst.service
TRIAL_UNIT=/run/systemd/system/holdfirst.service
TRIAL_OPTIONS=$TRIAL_UNIT.d/zz-trial.conf
TRIAL_SOCKET=/run/holdfirst/trial.sock
CADDYFILE=/etc/caddy/Caddyfile
SITE=/etc/caddy/holdfirst.caddy
LOCK=/run/holdfirst-install.lock
LOG=/var/log/holdfirst-install.log
SECONDS_TO_START=300 # with the migration
# The unit that used to be copied into /etc by hand.
HAND_UNIT=/etc/systemd/system/holdfirst.service
HAND_UNIT_SHA256=576dcfd218801f53b5419cac96d8a5e62e982b4bf3d39578ed0a7859d1d9da3c

# shellcheck source=deploy/holdfirst
source "$CLONE/deploy/holdfirst"

# A closed terminal must not stop an upgrade from being undone.
say() { echo "$*" >&2 || true; }
note() { say "Note: $*"; }
fail() {
  say "Error: $*"
  exit 1
}

# Shows the command's output only if it fails.
quietly() {
  "$@" >>"$LOG" 2>&1 </dev/null && return 0
  say "$(tail -n 20 "$LOG")"
  return 1
}

# The file appears whole or not at all.
put() {
  install -D -m "$1" "$2" "$3.new"
  mv -T "$3.new" "$3"
}

main() {
  umask 022
  read_arguments "$@"
  require_root
  require_system
  take_lock
  install -m 600 /dev/null "$LOG"
  trap clean_up EXIT
  trap 'exit 130' INT TERM HUP PIPE
  if [[ -e $JOURNAL ]]; then
    say "The last run was cut short, so that is dealt with first."
    go_back
  fi

  find_old_release
  choose_address
  choose_proxy
  install_packages
  build
  if [[ $old ]]; then upgrade; else first_install; fi
  remove_old_releases
  check_tls
  print_link
}

# What is asked, and whether this machine can do it

read_arguments() {
  domain='' own_proxy=''
  local argument
  for argument; do
    case $argument in
      -h | --help) echo "$USAGE" && exit ;;
      --own-proxy) own_proxy=yes ;;
      -*) fail "There is no option $argument."$'\n'"$USAGE" ;;
      *)
        [[ ! $domain ]] || fail "Give one domain."$'\n'"$USAGE"
        domain=$(domain_in "$argument")
        ;;
    esac
  done
}

domain_in() {
  local LC_ALL=C label='[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?' name
  name=${1,,} && name=${name#http://} && name=${name#https://} && name=${name%/} && name=${name%.}
  if [[ $name != localhost && ! $name =~ ^($label\.)+[a-z][a-z0-9-]*[a-z0-9]$ ]]; then
    fail "'$1' is not a domain. Give one such as shop.example, with no port or path." \
      "Write a name that has accents in its xn-- form."
  fi
  echo "$name"
}

require_root() {
  ((EUID == 0)) || fail "Run it as root, with sudo."
}

require_system() {
  command -v apt-get >/dev/null || fail "This installer is for Debian and Ubuntu."
  if command -v python3 >/dev/null; then require_python; fi
  [[ -d /run/systemd/system ]] || fail "This machine is not running systemd, which the shop needs."
}

require_python() {
  local version
  version=$(python3 --version)
  dpkg --compare-versions "${version#Python }" ge 3.11 ||
    fail "Holdfirst needs Python 3.11 or later, and this machine has $version." \
      "Use Debian 12, Ubuntu 24.04, or a later one."
}

take_lock() {
  exec 9>"$LOCK"
  flock --nonblock 9 || fail "The installer is already running. Wait for it to finish."
}

find_old_release() {
  old=''
  if [[ -L $CURRENT ]]; then
    old=$(readlink "$CURRENT")
  elif [[ -e $HOME_DIR/pyvenv.cfg && -e $SETTINGS ]]; then
    old=$HOME_DIR # installed by hand
  fi
}

choose_address() {
  address=''
  if [[ -e $SETTINGS ]]; then
    address=$(sed -n 's/^\s*HOLDFIRST_PUBLIC_URL\s*=//p' "$SETTINGS" | tail -n 1 | tr -d "\"' \t\r")
    address=${address%/}
  fi
  if [[ $address && $domain && ${address,,} != "https://$domain" ]]; then
    fail "This shop is at $address. To move it, change HOLDFIRST_PUBLIC_URL in $SETTINGS first."
  fi
  [[ $address || $domain ]] || fail "Give the shop's domain."$'\n'"$USAGE"
  address=${address:-https://$domain}
}

# An upgrade leaves alone any proxy that the owner set up.
choose_proxy() {
  if [[ $old && ! -e $SITE ]] && ! caddyfile_is_just_the_shop; then own_proxy=yes; fi
  [[ $old ]] || require_free_port 8000 holdfirst "The shop listens there."
  [[ ! $own_proxy ]] || return 0
  domain=$(domain_in "$address")
  local port
  for port in 80 443; do
    require_free_port $port caddy "Stop it, or add --own-proxy to keep it in front of the shop."
  done
  check_dns
}

# Unless it is that service which has it.
require_free_port() {
  local port=$1 service=$2 advice=$3 listener
  command -v ss >/dev/null || apt_install iproute2
  listener=$(ss -Hltnp "sport = :$port")
  [[ $listener && $listener != *"\"$service\""* ]] || return 0
  [[ $listener =~ \"([^\"]+)\" ]] || true
  fail "Port $port is taken by ${BASH_REMATCH[1]:-another program}. $advice"
}

# Only a note, since a server behind NAT or Cloudflare does not have its domain's address.
check_dns() {
  local found ours
  if is_local; then return 0; fi
  if ! found=$(getent ahosts "$domain" | cut -d ' ' -f 1 | sort -u); then
    note "$domain has no DNS record. Point it at this server, or it can get no certificate."
    return 0
  fi
  ours=$(hostname -I | tr ' ' '\n')
  grep -qxF "$found" <<<"$ours" ||
    note "$domain points to ${found//$'\n'/, }, which this machine does not know as its own." \
      "Unless that leads here, correct the DNS record, or it can get no certificate."
}

is_local() { [[ $domain == localhost || $domain == *.localhost ]]; }

# Building, while the old version goes on selling

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -o DPkg::Lock::Timeout=300)
  say "Installing $*."
  if ! quietly "${apt[@]}" update ||
    ! quietly "${apt[@]}" -o Dpkg::Options::=--force-confold install -y --no-install-recommends "$@"; then
    fail "apt could not install them. All of its output is in $LOG."
  fi
}

install_packages() {
  local package missing=()
  for package in ca-certificates curl dbus iproute2 python3-venv; do
    [[ $(dpkg-query -W -f '${Status}' $package 2>/dev/null) == *" installed" ]] || missing+=("$package")
  done
  command -v npm >/dev/null || missing+=(npm)
  command -v pg_dump >/dev/null || missing+=(postgresql-client)
  [[ $own_proxy ]] || command -v caddy >/dev/null || missing+=(caddy)
  if ((${#missing[@]})); then apt_install "${missing[@]}"; fi
  require_python
  systemctl start dbus
}

build() {
  new=$HOME_DIR/releases/$(date -u +%Y%m%d-%H%M%S)
  say "Building $new."
  # From a copy, so that nothing of root's is left in the clone.
  mkdir -p "$new/source"
  tar -C "$CLONE" -c --anchored --exclude=./{.git,.venv,build,data,dist,node_modules} . |
    tar -C "$new/source" -x --no-same-owner
  if ! quietly python3 -m venv "$new" ||
    ! quietly "$new/bin/pip" install "$new/source" ||
    ! quietly "$new/bin/holdfirst" --help; then
    fail "The build failed, so the shop is as it was. All of its output is in $LOG."
  fi
  mv "$new/source/deploy" "$new/deploy"
  rm -rf "$new/source"
  chmod -R go+rX,go-w "$new"
  chmod go+rx "$HOME_DIR" "$HOME_DIR/releases"
}

# Starting the new version

first_install() {
  id holdfirst &>/dev/null ||
    useradd --system --user-group --home-dir /var/lib/holdfirst --shell /usr/sbin/nologin holdfirst
  [[ -e $SETTINGS ]] || install -m 600 /dev/null "$SETTINGS"
  grep -q '^\s*HOLDFIRST_PUBLIC_URL\s*=.*://' "$SETTINGS" ||
    printf '\nHOLDFIRST_PUBLIC_URL=%s\n' "$address" >>"$SETTINGS"
  set_up_caddy
  try_new_release || fail "The shop did not start. Mend what it says above, and run this again."
  switch
}

upgrade() {
  local revision sales backed_up=''
  revision=$(database revision) || fail "The shop is as it was."
  [[ ! $revision > $(newest_migration "$new") ]] ||
    fail "The database is of a later version than this clone, so the shop is as it was."
  # The old version cannot run if another machine has migrated, or if its Python has gone.
  if [[ ! $revision > $(newest_migration "$old") ]] && "$old/bin/holdfirst" --help &>/dev/null; then
    back_up "$old"
    backed_up=yes
  fi
  adopt_hand_unit

  say "Stopping the shop."
  write_journal '' ''
  systemctl stop holdfirst
  if [[ $revision < $(newest_migration "$new") ]]; then
    [[ $(database others) == 0 ]] ||
      fail "This version changes the database, and something else is connected to it." \
        "Stop the shop on every other machine, and any worker, and run this again."
    # The backup can take minutes, so the shop went on selling. This copy has those sales too.
    sales=$(database save "$SNAPSHOT") || fail "The database could not be copied."
    write_journal "$revision" "$sales"
  fi
  [[ $backed_up ]] || back_up "$new"

  try_new_release || fail "The new version did not start."
  switch
  set_up_caddy
}

back_up() {
  say "Backing the shop up in $BACKUP."
  quietly as_shop "$1/bin/holdfirst" backup "$BACKUP" ||
    fail "The backup failed, so the shop was not upgraded."
}

database() { as_shop "$new/bin/python" -P "$new/deploy/database.py" "$@" </dev/null; }

newest_migration() {
  local files=("$1"/lib/python*/site-packages/holdfirst/migrations/versions/[0-9]*.py)
  basename "${files[-1]}" | cut -d _ -f 1
}

# The revision and the sales are those in the snapshot, once there is one.
write_journal() {
  put 600 <(echo "$new" "$1" "$2") "$JOURNAL"
  sync "$JOURNAL" "$HOME_DIR"
}

# A unit in /etc would hide ours for good. One that the owner has edited is meant to.
adopt_hand_unit() {
  [[ -e $HAND_UNIT ]] || return 0
  if [[ $(sha256sum <"$HAND_UNIT") == "$HAND_UNIT_SHA256 "* ]]; then
    put 644 "$HAND_UNIT" "$UNIT"
    rm "$HAND_UNIT"
    systemctl --quiet reenable holdfirst
  else
    note "$HAND_UNIT has your changes, so it is used in place of this version's unit."
  fi
}

# Under the real unit, but on a private socket and with no jobs. It can take no sale and send no
# mail, so all that it does can be undone.
try_new_release() {
  local since=$EPOCHSECONDS
  say "Starting the new version."
  put 644 "$new/deploy/holdfirst.service" "$TRIAL_UNIT"
  put 644 /dev/stdin "$TRIAL_OPTIONS" <<END
[Service]
RuntimeDirectory=holdfirst
RuntimeDirectoryMode=0700
Restart=no
ExecStart=
ExecStart=$new/bin/holdfirst serve --no-jobs --workers 1 --bind unix:$TRIAL_SOCKET
END
  systemctl daemon-reload
  if systemctl restart holdfirst && wait_until trial_answers; then
    end_trial
  else
    say "$(journalctl --unit holdfirst --since "@$since" --lines 20 --output cat --no-pager)"
    return 1
  fi
}

end_trial() {
  [[ -e $TRIAL_OPTIONS || -e $TRIAL_UNIT ]] || return 0
  systemctl stop holdfirst
  rm -f "$TRIAL_OPTIONS" "$TRIAL_UNIT"
  systemctl daemon-reload
}

# Or until the shop has ended.
wait_until() {
  local deadline=$((SECONDS + SECONDS_TO_START))
  until "$1"; do
    systemctl --quiet is-active holdfirst && ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

answers() { curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "$@"; }

trial_answers() { answers --unix-socket "$TRIAL_SOCKET" http://localhost/healthz; }

# Wherever it listens, since the owner may have changed that.
shop_answers() {
  local pid listening
  pid=$(systemctl show --property=MainPID --value holdfirst)
  listening=$(ss -Hltnp | awk -v mark="pid=$pid," 'index($0, mark) && !seen++ { print $4 }')
  [[ $listening ]] && answers "http://${listening/\*/localhost}/healthz"
}

# From the rename on, the new version may take sales, so there is no going back.
switch() {
  sync --file-system "$new"
  ln -sfn "$new" "$CURRENT.new"
  mv -T "$CURRENT.new" "$CURRENT"
  finish_switch
  wait_until shop_answers ||
    fail "The new version passed its trial and is installed, but it does not answer." \
      "See why with: journalctl -u holdfirst"
}

finish_switch() {
  put 644 "$new/deploy/holdfirst.service" "$UNIT"
  put 755 "$new/deploy/holdfirst" /usr/local/bin/holdfirst
  if [[ -e $HOME_DIR/pyvenv.cfg ]]; then
    # Whatever ran the version that was installed by hand now runs the current one.
    rm -rf "${HOME_DIR:?}"/{bin,include,lib,lib64,share}
    ln -s current/bin "$HOME_DIR/bin"
    rm "$HOME_DIR/pyvenv.cfg"
  fi
  systemctl daemon-reload
  systemctl --quiet enable holdfirst
  systemctl start holdfirst
  rm -f "$JOURNAL" "$SNAPSHOT"
}

go_back() {
  local revision sales now
  read -r new revision sales <"$JOURNAL"
  end_trial
  if [[ $CURRENT -ef $new ]]; then
    finish_switch
    return 0
  fi
  if [[ $revision ]]; then
    now=$(database revision) || fail "Run this again when the database is back, to undo the upgrade."
    [[ $now == "$revision" ]] || undo_migration "$sales"
  fi
  rm -f "$JOURNAL" "$SNAPSHOT"
  systemctl start holdfirst || true
  if wait_until shop_answers; then
    say "The old version is running again, and nothing was lost."
  else
    say "The old version is back, but it does not start either. See: journalctl -u holdfirst"
  fi
}

undo_migration() {
  systemctl stop holdfirst
  if [[ $(database sales) != "$1" || $(database others) != 0 ]]; then
    rm "$JOURNAL"
    fail "Something else has used the database since it was migrated, so going back could lose a" \
      "sale. The database is left as it is, and the shop on this machine is stopped. Mend the" \
      "fault, and run this again."
  fi
  say "Undoing the migration."
  quietly database put-back "$SNAPSHOT" ||
    fail "The database could not be put back from $SNAPSHOT. Run this again to try once more."
}

clean_up() {
  trap '' INT TERM HUP PIPE
  if [[ -e $JOURNAL ]]; then go_back; else end_trial; fi
  if [[ ${new:-} && ! $CURRENT -ef $new ]]; then rm -rf "$new"; fi
}

# The one before stays, since a command that was started from it may still be running.
remove_old_releases() {
  local release
  for release in "$HOME_DIR"/releases/*; do
    [[ $release == "$new" || $release == "$old" ]] || rm -rf "$release"
  done
}

# Caddy

caddyfile_is_just_the_shop() {
  [[ -e $CADDYFILE ]] &&
    [[ $(tr -d '[:space:]' <"$CADDYFILE") == "${address#https://}{reverse_proxy127.0.0.1:8000}" ]]
}

caddyfile_is_the_packages() {
  [[ $(dpkg-query -W -f '${Conffiles}' caddy 2>/dev/null) == *"$(md5sum <"$CADDYFILE" | cut -c -32)"* ]]
}

# If Caddy refuses the result, both files are put back as they were.
set_up_caddy() {
  [[ ! $own_proxy ]] || return 0
  local written=$HOME_DIR/holdfirst.caddy before
  before=$(mktemp -d)
  cp -a /etc/caddy/. "$before"
  sed "s/^shop\.example /$domain /" "$new/deploy/holdfirst.caddy" >"$written.next"
  if [[ ! -e $SITE ]] || cmp -s "$SITE" "$written"; then put 644 "$written.next" "$SITE"; fi

  if [[ ! -e $CADDYFILE ]] || caddyfile_is_the_packages || caddyfile_is_just_the_shop; then
    put 644 "$new/deploy/Caddyfile" "$CADDYFILE"
  elif ! grep -q 'import.*holdfirst\.caddy' "$CADDYFILE"; then
    printf '\nimport holdfirst.caddy\n' >>"$CADDYFILE"
    note "$CADDYFILE keeps your sites, and has one more line, which imports the shop's."
  fi

  if quietly systemctl reload-or-restart caddy; then
    systemctl --quiet enable caddy
    mv "$written.next" "$written"
    rm -rf "$before"
  else
    say "$(caddy adapt --config "$CADDYFILE" 2>&1 >/dev/null)"
    rm -f "$SITE"
    cp -a "$before/." /etc/caddy
    rm -rf "$before"
    fail "Caddy did not accept the shop's site, so its files are as they were. See why with:" \
      "journalctl -u caddy. If $CADDYFILE already serves $domain, add --own-proxy."
  fi
}

check_tls() {
  if [[ $own_proxy ]]; then
    note "Your own proxy must pass $address to the shop. See docs/deployment.md."
    return 0
  fi
  local options=(--resolve "$domain:443:127.0.0.1" --retry 30 --retry-delay 1 --retry-all-errors)
  if is_local; then options+=(--insecure); fi # Caddy signs such a name's certificate itself
  answers "${options[@]}" "https://$domain/healthz" ||
    note "$address does not answer with a certificate yet. See that its DNS record points here," \
      "and that the firewall lets ports 80 and 443 in. Caddy keeps trying: journalctl -u caddy"
}

print_link() {
  local link
  link=$(as_shop "$new/bin/holdfirst" setup-link 2>>"$LOG" </dev/null) ||
    fail "The shop is running, but gave no link. Run: sudo holdfirst setup-link"
  if [[ $link ]]; then
    say "Holdfirst is running. Set the shop up at this link, and keep it to yourself:"
  else
    say "Holdfirst is running. Its dashboard is at:"
  fi
  echo "${link:-$address/staff}"
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  main "$@"
fi
