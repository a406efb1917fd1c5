# What the emulated machines share. Set $kernel to what scripts/fetch-kernel printed, and source this
# file. Then add to the first root, $tree, and call boot.
# shellcheck shell=sh
: "${kernel:?}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP
tree=$work/root
mkdir -p "$tree/bin" "$tree/modules"
cp "$(find "$kernel" -path '*/bin/busybox' -type f)" "$tree/bin"
modules=$(find "$kernel" -type d -path '*/lib/modules/*' -prune)
# In the order of loading. Each kernel has only some of them as modules, and newer ones compress them.
order=10
for module in virtio_ring virtio virtio_mmio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci \
    netfs fscache 9pnet 9pnet_virtio 9p; do
    order=$((order + 1))
    file=$(find "$modules" -name "$module.ko*")
    [ -z "$file" ] || xz -dcf "$file" >"$tree/modules/$order-$module.ko"
done

# The value of QEMU's -fsdev for the id $1 and the folder $2.
folder() { printf 'local,id=%s,security_model=none,path=%s' "$1" "$(printf %s "$2" | sed 's/,/,,/g')"; }

# The last lines of the guest's first process. They report the status of the command before them.
ending() {
    cat <<'END'
status=$?
sync
echo "guest-status=$status"
echo 0 >/proc/sys/kernel/printk
poweroff -f
END
}

# boot SECONDS KERNEL_OPTIONS QEMU... runs $tree/init, and gives the status that it reports.
boot() {
    chmod +x "$tree/init"
    (cd "$tree" && find . | cpio -o -H newc -R 0:0 --quiet) >"$work/initrd"
    limit=$1 options=$2
    shift 2
    timeout --foreground "$limit" "$@" -nic none -display none -monitor none -serial stdio -no-reboot \
        -kernel "$(find "$kernel" -type f -name 'vmlinuz*')" -initrd "$work/initrd" \
        -append "$options loglevel=1 panic=-1 cryptomgr.notests" \
        </dev/null | tee "$work/console" | sed -u 's/guest-status=[0-9]*$//'
    status=$(sed -n 's/.*guest-status=\([0-9]*\)$/\1/p' "$work/console" | tail -n 1)
    [ -n "$status" ] || echo "The guest stopped before the script ended." >&2
    return "${status:-1}"
}
