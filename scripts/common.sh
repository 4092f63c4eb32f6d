# Shared by the scripts, which source it. Each need_* function installs only what is missing.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${GST_CUBE_BUILD:-$root/build}")
venv=$root/.venv
nvidia=${XDG_DATA_HOME:-$HOME/.local/share}/gstcube/nvrtc

build_packages=(
  gcc
  gobject-introspection
  gstreamer1.0-plugins-base
  gstreamer1.0-tools
  libc6-dev
  libcsv-dev
  libgirepository1.0-dev
  libgstreamer-plugins-base1.0-dev
  libgstreamer1.0-dev
  libjson-glib-dev
  liblapacke-dev
  libopenblas0-pthread
  libtiff-dev
  meson
  ninja-build
  pkgconf
  python3-dev
  python3-venv
)
test_packages=(
  gdal-bin
  gstreamer1.0-plugins-bad
  gstreamer1.0-plugins-good
  libaravis-0.8-0
  locales
  python3-gi
)
deb_packages=(
  build-essential
  debhelper
  dh-python
  git
)

need_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. If a step fails, install the equivalents of: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# copy_sources DIR [PATH...]: the files that git does not ignore.
copy_sources() {
  git -C "$root" ls-files -z --cached --others --exclude-standard -- "${@:2}" |
    tar -C "$root" --null --files-from=- --ignore-failed-read -c | tar -x -C "$1"
}

pip_install() {
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

need_python_packages() {
  cmp -s "$root/tests/requirements.txt" "$venv/requirements.txt" && return
  echo "Installing Python packages in $venv"
  pip_install -r "$root/tests/requirements.txt"
  cp "$root/tests/requirements.txt" "$venv/"
}

# Its arguments are Meson options, for a build folder that is new.
need_build() {
  need_packages "${build_packages[@]}"
  [[ -f $build/build.ninja ]] || meson setup "$@" "$build" "$root"
  ninja -C "$build"
}

# The major version of `driver` or `nvrtc` as the library finds it, or nothing.
major_version() {
  GST_CUBE_DEVICES=host "$build/tools/gst-cube-info" --json --no-self-test | python3 -c '
import json, sys
print((json.load(sys.stdin)["libraries"][sys.argv[1]]["version"] or "").split(".")[0])' "$1"
}

# install_nvidia_wheels MAJOR PART...: into the folder where the library looks last.
install_nvidia_wheels() {
  local major=$1 part wheels=()
  for part in "${@:2}"; do
    if ((major >= 13)); then
      wheels+=("nvidia-cuda-$part==$major.*")
    else
      wheels+=("nvidia-cuda-$part-cu$major")
    fi
  done
  echo "Installing ${wheels[*]} in $nvidia"
  pip_install --upgrade --target "$nvidia" "${wheels[@]}"
}

need_nvrtc_for_driver() {
  local driver
  driver=$(major_version driver)
  [[ -z $driver || -n $(major_version nvrtc) ]] || install_nvidia_wheels "$driver" nvrtc
}

has_cuda_header() {
  local folder
  for folder in "${CUDA_HOME:-/usr}" /usr/local/cuda /usr "$nvidia"/nvidia/*; do
    [[ -f $folder/include/$1 ]] && return
  done
  return 1
}

# With these the tests check the GPU's kernels and entry points even where there is no GPU.
need_nvrtc_and_headers() {
  local driver
  driver=$(major_version driver)
  if [[ -z $(major_version nvrtc) ]] || ! has_cuda_header cuda.h || ! has_cuda_header nvrtc.h; then
    install_nvidia_wheels "${driver:-13}" nvrtc runtime
  fi
}
