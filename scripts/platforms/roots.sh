# shellcheck shell=bash
# The systems that the checks run in. They are made once, under $roots, and kept.
roots=$PROFCTL_TOOLS/roots

# The mirror of Debian that this machine uses, or else Debian's own choice for debootstrap.
mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# A minimal Debian 13, in which nothing is ever installed.
make_bare_debian_13() {
    local root=$roots/debian-13-bare from
    [[ ! -d $root ]] || return 0
    rm -rf --one-file-system "$root.partial"
    mkdir -p "$roots"
    from=$(mirror)
    unshare --mount debootstrap --variant=minbase trixie "$root.partial" ${from:+"$from"} >/dev/null
    mv "$root.partial" "$root"
}

# in_root ROOT [DIRECTORY:PLACE...] -- COMMAND... runs COMMAND in ROOT, with each DIRECTORY at its
# PLACE. The mounts are in a namespace of their own, so they end with the command.
in_root() {
    # shellcheck disable=SC2016 # the inner shell expands it
    unshare --mount --propagation private bash -euc '
        root=$1
        shift
        mount --bind "$root" "$root"
        mkdir -p "$root"/{proc,sys,dev,tmp}
        mount -t proc proc "$root/proc"
        mount --rbind /sys "$root/sys"
        mount --rbind /dev "$root/dev"
        for ((; $# > 0; )); do
            [[ $1 != -- ]] || break
            mkdir -p "$root${1##*:}"
            mount --bind "${1%:*}" "$root${1##*:}"
            shift
        done
        shift
        cd "$root"
        pivot_root . .
        export PATH=/usr/sbin:/usr/bin:/sbin:/bin
        umount -l .
        exec env -i HOME=/root LANG=C.UTF-8 PATH=$PATH "$@"
    ' in_root "$@"
}

# unpack_debian ARCHITECTURE ROOT PACKAGE... makes ROOT of packages of this machine's release,
# with what they depend on. Nothing of them is run, and this machine's apt
# stays as it is.
unpack_debian() {
    local architecture=$1 root=$2 state=$2.apt release package
    shift 2
    [[ $(cat "$state/unpacked" 2>/dev/null) != "$*" ]] || return 0
    rm -rf --one-file-system "$root" "$state"
    mkdir -p "$root" "$state"/{lists,archives}/partial
    touch "$state/status"
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(mirror) $release main" \
        >"$state/sources.list"
    local apt=(apt-get -qq -y -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o APT::Sandbox::User=root)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "$@"
    # With the lists that dpkg-query needs to say where a file came from.
    mkdir -p "$root/var/lib/dpkg/info"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --vextract "$package" "$root" | sed 's|^\.||; s|/$||; /^$/d' \
            >"$root/var/lib/dpkg/info/$(dpkg-deb --field "$package" Package).list"
        dpkg-deb --field "$package" Package Source Version Architecture Maintainer Description
        printf 'Status: install ok installed\n\n'
    done >"$root/var/lib/dpkg/status"
    # Links to absolute paths would lead out of the root.
    find "$root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
    echo "$*" >"$state/unpacked"
}

# copy_bare_debian_13 ROOT makes one in which packages can be installed, and start no services.
copy_bare_debian_13() {
    make_bare_debian_13
    rm -rf --one-file-system "$1.partial"
    cp -a "$roots/debian-13-bare" "$1.partial"
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1.partial/usr/sbin/policy-rc.d"
    mv "$1.partial" "$1"
}

# make_glibc_only UNPACKED ROOT takes the files of glibc and of BusyBox out of an unpacked root.
make_glibc_only() {
    local applet
    mkdir -p "$2"/{bin,root,tmp}
    grep -hE '^(/usr)?/lib.*\.so|/bin/busybox$' "$1"/var/lib/dpkg/info/{libc6,busybox-static}.list |
        grep -v /gconv/ | sed 's|^/||' | tar -C "$1" -cf - -T - | tar -C "$2" -xf -
    for applet in sh env cat cp find grep head mount umount poweroff sleep true; do
        ln -s busybox "$2/bin/$applet"
    done
}
