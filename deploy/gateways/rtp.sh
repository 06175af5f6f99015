#!/usr/bin/env bash
# Sends a recording as RTP under a call id, and prints its language. Usage: rtp.sh FILE [HTTP_URL]
# Asterisk's external media or rtpengine takes ffmpeg's place, given the same address.
set -euo pipefail
server=${2:-http://127.0.0.1:8080} id=call-$$
ask() { curl -fsS -H "Authorization: Bearer ${DIALTONGUE_API_KEY:-none}" "$@"; }

address=$(ask -d "call_id=$id" -d languages=en,es "$server/v1/rtp?format=text")
ffmpeg -v error -nostdin -re -i "$1" -ar 8000 -ac 1 -c:a pcm_mulaw -f rtp "rtp://$address?pkt_size=172" >/dev/null &
trap 'kill $! 2>/dev/null || true' EXIT
ask -w '\n' "$server/v1/calls/$id?wait=30&format=text"
