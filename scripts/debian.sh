# Downloads and unpacks Debian's packages for $architecture into $cache. It needs no root, and
# leaves the machine's packages alone. Set both variables, and then source this file.
# shellcheck shell=sh
: "${architecture:?}" "${cache:?}"
sources=
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9

private() {
    tool=$1
    shift
    "$tool" -o Dir::State="$cache/apt" -o Dir::State::status="$cache/apt/status" \
        -o Dir::Cache="$cache/apt" -o APT::Architecture="$architecture" \
        -o APT::Architectures="$architecture" -o APT::Sandbox::User="$(id -un)" \
        ${sources:+-c "$sources"} "$@"
}

update_lists() {
    mkdir -p "$cache/apt/lists/partial" "$cache/apt/archives/partial"
    : >"$cache/apt/status"
    private apt-get -qq update >&2
}

# Moves the downloaded packages' files into the folder $1, which appears only when it is complete.
unpack() {
    rm -rf "$cache/unpacking"
    for package in "$cache"/apt/archives/*.deb; do
        dpkg-deb -x "$package" "$cache/unpacking"
        rm "$package"
    done
    # An absolute link would lead to the host's own file.
    find "$cache/unpacking" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$cache/unpacking$(readlink "$link")" "$link"
    done
    rm -rf "${cache:?}/$1"
    mv "$cache/unpacking" "$cache/$1"
}
