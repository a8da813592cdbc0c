#!/usr/bin/env bash
# Installs or upgrades cropstand on JetPack 6 or 7:  sudo systemd/install.sh
# It can be run again at any time, and keeps the configuration and the data.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:-}
venv=$root/opt/cropstand/venv
settings=$root/etc/cropstand
zed_installer=$root/usr/local/zed/get_python_api.py

if [[ ! -f $root/etc/nv_tegra_release ]]; then
    echo "error: this is not a Jetson; elsewhere, install with: pip install ." >&2
    exit 1
fi

apt-get update
apt-get install --yes python3-venv python3-dev python3-libnvinfer build-essential

id cropstand &>/dev/null || useradd --system --home-dir /var/cache/cropstand --shell /usr/sbin/nologin cropstand
for group in video render zed; do
    if getent group $group >/dev/null; then usermod --append --groups $group cropstand; fi
done
install -d -o cropstand -g cropstand -m 750 "$root/var/lib/cropstand" "$root/var/cache/cropstand"
install -d "$settings"
[[ -e $settings/config.yaml ]] || install -m 640 -g cropstand "$source/systemd/config.example.yaml" "$settings/config.yaml"
[[ -e $settings/mqtt-password ]] || install -m 600 /dev/null "$settings/mqtt-password"

# If an upgrade fails half way, the stand must not stay stopped.
if systemctl is-active --quiet cropstand; then
    trap 'systemctl start cropstand' ERR
    systemctl stop cropstand
fi

# JetPack's TensorRT exists only for the system's Python, so the environment must see its packages.
"${PYTHON:-/usr/bin/python3}" -m venv --system-site-packages "$venv"
"$venv/bin/python" -m pip install --upgrade pip

keep=()
if [[ -f $zed_installer ]]; then
    "$venv/bin/python" -m pip install requests
    (cd "$(mktemp -d)" && "$venv/bin/python" "$zed_installer")
    # pyzed is compiled against one major version of numpy.
    major=$("$venv/bin/python" -c 'import numpy; print(numpy.__version__.split(".")[0])')
    keep=("numpy==$major.*")
fi
# pycuda compiles against the CUDA toolkit. Eager upgrades keep the system's SciPy and Matplotlib,
# which are built for numpy 1, out of use.
PATH=$PATH:/usr/local/cuda/bin "$venv/bin/python" -m pip install --upgrade --upgrade-strategy eager \
    "${source}[jetson]" "${keep[@]}"

# As the service's user, which also proves that this user can reach the GPU.
(cd / && runuser -u cropstand -- "$venv/bin/python" -m build_engines --config "$settings/config.yaml")

install -D -m 644 "$source/systemd/cropstand.service" "$root/etc/systemd/system/cropstand.service"
systemctl daemon-reload
systemctl enable cropstand
# Before the service takes the camera. Its findings are advice: the daemon waits out what is missing.
HOME=$root/var/cache/cropstand "$venv/bin/cropstand" doctor --config "$settings/config.yaml" || true
systemctl start cropstand
echo "cropstand is running. Its settings are in $settings/config.yaml; run this again after changing the crop."
