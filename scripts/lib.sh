# What the scripts share. Source it from the root of the checkout.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs whichever of these Debian packages are missing.
install_packages() {
  local missing=() package
  for package in "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the packages that one of the lists in this folder names.
install_list() {
  local packages
  mapfile -t packages < <(grep -v -e '^#' -e '^$' "scripts/$1")
  install_packages "${packages[@]}"
}

# Installs conda-forge packages into a prefix, unless a file shows that they are there.
# Prints the prefix.
conda_prefix() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/copysim-ci/$1 proof=$2
  shift 2
  [[ -e $prefix/$proof ]] || micromamba create --yes --quiet --prefix "$prefix" \
    --override-channels --channel conda-forge "$@" >&2 || return
  echo "$prefix"
}

# Configures with the options given, and builds.
build() {
  cmake -S . -B build -G Ninja --log-level=WARNING "$@" >/dev/null
  cmake --build build --parallel "$(nproc)" | tail -n 40 >&2
}
