# shellcheck shell=bash disable=SC2154 # $roots and $work are those of scripts/test-platforms
# The checks on AArch64. Both emulated processors sign return addresses.

# The tests that give profctl files to read. Those that have it start programs need a whole machine.
aarch64_tests=(tests/cli/test_{check,convert,diff,directories,gate,harness_readers,histogram,ingest}.py
    tests/cli/test_{names,perf_data,perf_script,perf_unwinding,profile_readers,store_format}.py
    tests/cli/test_{symbolization,symbolize_builds,symbolize_files,trace_files,trace_report}.py)
# Of those, the ones that record, or that take this kernel's vdso from profctl's own process.
aarch64_left_out='test_the_vdso_ or test_runs_of_record_are or test_a_real_recording'

build_aarch64() {
    local libraries
    mapfile -t libraries < <(grep -ohE '^[^ #:]+-dev\b' scripts/packages/build*.txt | sort -u)
    unpack_debian arm64 "$roots/aarch64" "${libraries[@]}" libcmocka-dev libstdc++-12-dev libc6-dbg \
        libdebuginfod1
    build aarch64 --toolchain cmake/aarch64.cmake "-DCMAKE_SYSROOT=$roots/aarch64" -DPROFCTL_WERROR=ON \
        -DCMAKE_C_COMPILER_LAUNCHER=ccache
}

check_aarch64_user() {
    scripts/install-deps test
    build_aarch64
    ctest --test-dir build/aarch64 --output-on-failure -j "$(nproc)"
    PROFCTL=$PWD/build/aarch64/profctl-emulated /usr/bin/python3 -m pytest -n "$(nproc)" \
        "${aarch64_tests[@]}" -k "not ($aarch64_left_out)"
}

check_aarch64_system() {
    local root=$work/root
    build_aarch64
    unpack_debian arm64 "$roots/aarch64-boot" libc6 busybox-static linux-image-cloud-arm64
    make_glibc_only "$roots/aarch64-boot" "$root"
    unpack_archive aarch64 "$root/opt/profctl" build/aarch64
    stage_tour "$root/tmp" aarch64-linux-gnu-gcc "--sysroot=$roots/aarch64" -mbranch-protection=pac-ret
    mkdir "$root"/{proc,sys,dev}
    install /dev/stdin "$root/init" <<'END'
#!/bin/sh
export PATH=/bin HOME=/root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tracefs tracefs /sys/kernel/tracing
mount -t devtmpfs dev /dev
grep -qw paca /proc/cpuinfo && sh /tmp/tour.sh /opt/profctl/bin/profctl
poweroff -f
END
    (cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initrd"
    timeout 1800 qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off -m 1G -nic none \
        -display none -serial stdio -no-reboot -kernel "$roots"/aarch64-boot/boot/vmlinuz-* \
        -initrd "$work/initrd" -append 'console=ttyAMA0 quiet panic=-1' </dev/null | tee "$work/console"
    grep -q '^tour: 0 failed' "$work/console"
}
