# Installs the pinned environments. Sourced by `./dev`, which sets `root` and `cache`.

# Prints the first package manager that is installed.
find_package_manager() {
  local candidate
  for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    if [ -n "$candidate" ] && command -v "$candidate" >/dev/null; then
      echo "$candidate"
      return
    fi
  done
  cat >&2 <<'EOF'
dev: micromamba, mamba or conda is needed to install the compiler and the libraries.
     Install one, for example micromamba (a single file):
       https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
     Or build with plain CMake against your own packages: see docs/building.md.
EOF
  return 3
}

# ensure_environment NAME FILE: prints the prefix of the environment that FILE describes.
# The prefix is named after the file's contents, so a changed pin gets a fresh environment.
ensure_environment() {
  local name=$1 file=$2 digest prefix manager
  digest=$(grep -v '^ *#' "$file" | sha256sum | cut -c1-12)
  prefix="$cache/envs/$name-$digest"
  if [ ! -e "$prefix/.complete" ]; then
    manager=$(find_package_manager) || return
    mkdir -p "$cache/envs"
    (
      flock 9
      [ ! -e "$prefix/.complete" ] || exit 0
      echo "dev: installing the $name environment into $prefix" >&2
      rm -rf "$prefix"
      # The managers write a temporary file beside the description; keep that out of the checkout.
      cp "$file" "$prefix.yml"
      "$manager" env create --yes --quiet --prefix "$prefix" --file "$prefix.yml" >&2 || exit 3
      touch "$prefix/.complete"
    ) 9>"$prefix.lock" || return
  fi
  realpath "$prefix"
}
