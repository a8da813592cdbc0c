#!/usr/bin/env bash
# Installs or upgrades cropstand on JetPack 6 or 7:  sudo systemd/install.sh
# It can be run again at any time, and keeps the configuration and the data.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:-}
python=${PYTHON:-/usr/bin/python3}
venv=$root/opt/cropstand/venv
settings=$root/etc/cropstand
cuda=$root/usr/local/cuda
zed_installer=$root/usr/local/zed/get_python_api.py
needed_mb=2000 # the environment, pycuda's build and the engines, with room to spare
problems=0

problem() {
    echo "error: $1" >&2
    problems=$((problems + 1))
}

fail() {
    problem "$1"
    exit 1
}

check_tensorrt() {
    local complaint
    complaint=$("$python" -c 'import tensorrt' 2>&1) && return
    case $complaint in
        # Some images of JetPack 6.1 and 6.2 lack it, and TensorRT links it even with no DLA.
        *libnvdla_compiler*) problem "TensorRT lacks libnvdla_compiler.so; run: sudo apt-get install nvidia-l4t-dla-compiler" ;;
        *) problem "TensorRT cannot be imported (${complaint##*$'\n'}); run: sudo apt-get install nvidia-jetpack" ;;
    esac
}

check_prerequisites() {
    local release file free_mb
    [[ -f $root/etc/nv_tegra_release ]] || fail "this is not a Jetson; elsewhere, install with: pip install ."
    [[ $(id -u) == 0 ]] || problem "this needs root; run: sudo $0"
    release=$(sed -n 's/^# R\([0-9]*\).*/\1/p' "$root/etc/nv_tegra_release")
    ((${release:-0} >= 36)) || problem "Jetson Linux R$release is too old; flash JetPack 6 or 7"
    for file in bin/nvcc include/cuda.h include/curand.h; do
        if [[ ! -e $cuda/$file ]]; then
            problem "pycuda cannot compile without $cuda/$file; run: sudo apt-get install nvidia-jetpack"
            break
        fi
    done
    # Where only its Python package is missing, that is installed below.
    if "$python" -c 'import importlib.util as u; exit(not u.find_spec("tensorrt"))'; then
        check_tensorrt
    fi
    free_mb=$(df --output=avail --block-size=1MB "$root/opt" | tail -n 1 | tr -dc 0-9)
    ((free_mb >= needed_mb)) || problem "only $free_mb MB are free in /opt; make room for $needed_mb"
    # A Jetson with no RTC battery wakes in 1970, when no certificate is valid yet.
    (($(date +%Y) >= 2025)) || problem "the clock is not set, so downloads would fail; run: sudo timedatectl set-ntp true"
    if ((problems)); then
        echo "Nothing was changed." >&2
        exit 1
    fi
}

pip_install() {
    # pycuda compiles against the CUDA toolkit, which it finds through nvcc.
    PATH=$PATH:$cuda/bin "$venv/bin/python" -m pip install "$@" ||
        fail "pip could not install $*; check the internet connection, and run this again"
}

check_prerequisites

{ apt-get update && apt-get install --yes python3-venv python3-dev python3-libnvinfer build-essential; } ||
    fail "apt could not install its packages; check the internet connection and NVIDIA's apt sources"
check_tensorrt
((problems == 0)) || exit 1

id cropstand &>/dev/null || useradd --system --home-dir /var/cache/cropstand --shell /usr/sbin/nologin cropstand
for group in video render zed; do
    if getent group $group >/dev/null; then usermod --append --groups $group cropstand; fi
done
install -d -o cropstand -g cropstand -m 750 "$root/var/lib/cropstand" "$root/var/cache/cropstand"
install -d "$settings"
if [[ ! -e $settings/config.yaml ]]; then
    # Two stands of one name would mix their results on the broker.
    name=stand-$(od -An -N3 -tx1 /dev/urandom | tr -d ' ')
    install -m 640 -g cropstand "$source/systemd/config.example.yaml" "$settings/config.yaml"
    sed -i "s/^stand: [^ ]*/stand: $name/" "$settings/config.yaml"
    echo "This stand is named $name."
fi
[[ -e $settings/mqtt-password ]] || install -m 600 /dev/null "$settings/mqtt-password"

# If an upgrade fails half way, the stand must not stay stopped.
if systemctl is-active --quiet cropstand; then
    trap 'systemctl start cropstand' EXIT
    systemctl stop cropstand
fi

# The service's user must be able to read the environment, whatever root's umask is.
umask 022
# JetPack's TensorRT exists only for the system's Python, so the environment must see its packages.
"$python" -m venv --system-site-packages "$venv"
pip_install --upgrade pip

numpy=() modules=cv2,onnxruntime,pycuda.driver,scipy.signal,tensorrt
if [[ -f $zed_installer ]]; then
    pip_install requests
    (cd "$(mktemp -d)" && "$venv/bin/python" "$zed_installer") ||
        fail "pyzed could not be installed; check the internet connection, and that the ZED SDK is the one for this JetPack"
    # pyzed is compiled against one major version of numpy. Before SDK 4.2 that is 1, yet it brings 2.
    "$venv/bin/python" -c 'import pyzed.sl' 2>/dev/null || pip_install 'numpy==1.26.*'
    major=$("$venv/bin/python" -c 'import numpy, pyzed.sl; print(numpy.__version__.split(".")[0])') ||
        fail "pyzed cannot be imported; install the ZED SDK for this JetPack again"
    numpy=("numpy==$major.*") modules+=,pyzed.sl
else
    echo "warning: no ZED SDK; install it and run this again, or set camera.source to /dev/video0" >&2
fi
# Eager upgrades keep the system's SciPy and Matplotlib, which are built for numpy 1, out of use.
pip_install --upgrade --upgrade-strategy eager "${source}[jetson]" "${numpy[@]}"

# As the service's user, which also proves that this user can reach the SDK and the GPU.
as_service() { (cd / && runuser -u cropstand -- "$venv/bin/python" "$@"); }
as_service -c "import $modules" || fail "the libraries do not load; remove $venv, and run this again"
as_service -m build_engines --config "$settings/config.yaml" ||
    fail "the engines were not built; mend the cause above, and run this again"

install -D -m 644 "$source/systemd/cropstand.service" "$root/etc/systemd/system/cropstand.service"
systemctl daemon-reload
systemctl enable cropstand
# Before the service takes the camera. Its findings are advice: the daemon waits out what is missing.
HOME=$root/var/cache/cropstand "$venv/bin/cropstand" doctor --config "$settings/config.yaml" || true
trap - EXIT
systemctl start cropstand || fail "the service did not start; see why with: journalctl -u cropstand"
echo "cropstand is running. Its settings are in $settings/config.yaml; run this again after changing the crop."
