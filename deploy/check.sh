#!/usr/bin/env bash
# Checks each file here with its own tool. Usage: check.sh PATH_TO_DIALTONGUE_SERVER
set -euo pipefail
server=$(realpath "$1")
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

env -u DIALTONGUE_MODEL "$server" --config dialtongue.toml --check-config
GRPC_1=127.0.0.1:1 GRPC_2=127.0.0.1:2 HTTP_1=127.0.0.1:3 HTTP_2=127.0.0.1:4 AUDIOSOCKET_1=127.0.0.1:5 \
  AUDIOSOCKET_2=127.0.0.1:6 haproxy -c -f haproxy.cfg
DIALTONGUE_API_KEY=only-for-this-check docker-compose -f compose.yaml config --quiet
kubectl kustomize kubernetes >"$scratch/kubernetes.yaml"
kubernetes-validate --strict "$scratch/kubernetes.yaml"
xmllint --noout gateways/*.xml
python3 -m json.tool gateways/jambonz.json >/dev/null

sed "s|/usr/bin/dialtongue-server|$server|" systemd/dialtongue.service >"$scratch/dialtongue.service"
systemd-analyze verify --recursive-errors=no "$scratch/dialtongue.service"
systemd-analyze security --offline=true --threshold=20 "$scratch/dialtongue.service" | tail -1

# The dashboard's queries are checked as if they were rules.
python3 - >"$scratch/dashboard.yaml" <<'PYTHON'
import json
panels = json.load(open("monitoring/dashboard.json"))["panels"]
queries = [target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]]
rules = [{"record": f"panel:{index}", "expr": query} for index, query in enumerate(queries)]
print(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
PYTHON
promtool check rules monitoring/alerts.yaml "$scratch/dashboard.yaml"
