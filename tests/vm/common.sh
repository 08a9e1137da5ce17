# shellcheck shell=sh
# Shared by the checks that run in the guest of scripts/test-vm.

[ -e /opt/vm/guest ] || { echo "This is for the guest of scripts/test-vm." >&2 && exit 2; }

PATIENCE_S=300

explain() {
    journalctl --no-pager -b -n 40 -u probed.service -u probed.socket
    probectl history
}

# check DESCRIPTION COMMAND...
check() {
    description=$1
    shift
    if "$@"; then
        echo "ok: $description"
    else
        echo "FAILED: $description"
        explain
        exit 1
    fi
}

eventually() {
    deadline=$(($(date +%s) + PATIENCE_S))
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 0.5
    done
}

is() { [ "$1" = "$2" ] || { echo "expected \"$2\", got \"$1\"" && false; }; }
property() { systemctl show --value -p "$1" probed.service; }
status_has() { probectl status --json | jq -e "$1" >/dev/null; }
history_has() { probectl history --json | jq -e "$1" >/dev/null; }
runs() { probectl history --json | jq "map(select($1)) | length"; }
as_user() { setpriv --reuid nobody --regid nogroup --clear-groups "$@"; }

# Only the database tells this boot's runs from the last one's.
boot_run_has_ended() {
    [ "$(sqlite3 -readonly /var/lib/probed/probed.db "SELECT count(*) FROM run_history
        WHERE trigger = 'boot' AND boot_id = '$(cat /proc/sys/kernel/random/boot_id)'")" -gt 0 ] &&
        status_has '.measuring | not'
}

# By its target, since "systemctl reboot" first looks for D-Bus, which the guest lacks.
end_with() { systemctl start --no-block "$1.target"; }
