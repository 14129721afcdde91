# Replaces Debian 12's Mesa Vulkan drivers with those of its backports. `clvk update-lavapipe` runs this.
set -eu
[ ! -r /etc/os-release ] || . /etc/os-release
if [ "${VERSION_CODENAME:-}" != bookworm ]; then
    echo "error: this is for Debian 12. Elsewhere, get Mesa 25 or later from the distribution, or install" \
        "conda-forge's mesa-lavapipe and set VK_DRIVER_FILES to its lvp_icd manifest" >&2
    exit 1
fi

as_root() {
    echo "+ $*" >&2
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The address from which this machine gets a release.
mirror_of() {
    apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' "Codename: $1" | head -n 1
}

as_root apt-get update -qq
if [ -z "$(mirror_of bookworm-backports)" ]; then
    mirror=$(mirror_of bookworm)
    if [ -z "$mirror" ]; then
        echo "error: apt has no source for Debian 12 itself, so its backports cannot be added" >&2
        exit 1
    fi
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm-backports main" |
        as_root tee /etc/apt/sources.list.d/bookworm-backports.list
    as_root apt-get update -qq
fi
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -t bookworm-backports \
    mesa-vulkan-drivers
