#!/usr/bin/env bash
# Builds a release tarball in target/package, and a .deb too where dpkg-deb is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked --bins
binaries=${CARGO_TARGET_DIR:-target}/release
version=$("$binaries/dialtongue" --version | cut -d' ' -f2)
name=dialtongue-$version-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
usr=$stage/root/usr
mkdir -p target/package "$usr"/{bin,share/{doc/dialtongue,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}}

cp "$binaries"/dialtongue{,-server} "$usr/bin"
cp -r README.md CHANGELOG.md LICENSE docs deploy examples samples "$usr/share/doc/dialtongue"
mkdir "$usr/share/doc/dialtongue/proto" && cp -r proto/dialtongue "$usr/share/doc/dialtongue/proto"
for place in bash:bash-completion/completions/%s zsh:zsh/vendor-completions/_%s fish:fish/vendor_completions.d/%s.fish; do
  shell=${place%%:*} path=$usr/share/${place#*:}
  "$usr/bin/dialtongue" completions "$shell" >"${path/\%s/dialtongue}"
  "$usr/bin/dialtongue-server" --completions "$shell" >"${path/\%s/dialtongue-server}"
done
ln -s root/usr "$stage/$name"
tar -C "$stage" -czhf "target/package/$name.tar.gz" "$name"

if command -v dpkg-deb >/dev/null; then
  install -Dm644 deploy/systemd/dialtongue.service "$stage/root/lib/systemd/system/dialtongue.service"
  install -Dm644 deploy/dialtongue.toml "$stage/root/etc/dialtongue/dialtongue.toml"
  mkdir "$stage/root/DEBIAN"
  echo /etc/dialtongue/dialtongue.toml >"$stage/root/DEBIAN/conffiles"
  cat >"$stage/root/DEBIAN/control" <<CONTROL
Package: dialtongue
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: Dialtongue
Depends: ca-certificates, libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), libgcc-s1
Description: Tells which language is spoken in telephone audio
CONTROL
  dpkg-deb --root-owner-group --build "$stage/root" target/package >/dev/null
fi
ls target/package/*
