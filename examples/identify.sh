#!/usr/bin/env bash
# Tells English from Spanish in one recording, with grpcurl. Usage: identify.sh FILE [ADDRESS]
set -euo pipefail

audio=$(base64 <"$1" | tr -d '\n')
grpcurl -plaintext -H "authorization: Bearer ${DIALTONGUE_API_KEY:-none}" -d @ \
  "${2:-127.0.0.1:50051}" dialtongue.v1.LanguageIdService/Identify \
  <<<"{\"config\": {\"languages\": [\"en\", \"es\"]}, \"audio\": \"$audio\"}"
