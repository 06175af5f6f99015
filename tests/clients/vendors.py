"""Gateways' clients, written from their vendors' documentation, with Twilio's own library to sign.

Usage: vendors.py HOST:PORT API_KEY TWILIO_AUTH_TOKEN AUDIO.sln WEBHOOK_PORT WEBHOOK_SECRET
"""

import base64
import json
import struct
import subprocess
import sys
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks.webhooks import Webhook
from twilio.request_validator import RequestValidator
from websockets.sync.client import connect

PUBLIC = "lid.example.com"
BASIC = "Basic " + base64.b64encode(f"gateway:{sys.argv[2]}".encode()).decode()
host, key, auth_token, path = sys.argv[1:5]
with open(path, "rb") as file:
    linear = file.read()
mulaw = subprocess.check_output(["sox", "-t", "s16", "-r", "8000", "-c", "1", path, "-t", "ul", "-"])


def frames(audio, size):
    return [audio[at : at + size] for at in range(0, len(audio), size)]


def socket(endpoint, headers, protocol=None):
    protocols = [protocol] if protocol else None
    return connect(f"ws://{host}{endpoint}", additional_headers=headers, subprotocols=protocols, proxy=None)


def fetch(endpoint, headers, body=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(urllib.request.Request(f"http://{host}{endpoint}", body, headers)).read().decode()


def tag(call_id):
    return fetch(f"/v1/calls/{urllib.parse.quote(call_id)}?wait=30&format=text", {"Authorization": BASIC})


def media(socket, sequence_field):
    for chunk, frame in enumerate(frames(mulaw, 160), 1):
        fields = {"track": "inbound", "chunk": str(chunk), "timestamp": str(20 * chunk)}
        fields["payload"] = base64.b64encode(frame).decode()
        socket.send(json.dumps({"event": "media", sequence_field: str(chunk + 1), "media": fields}))


def twilio():
    sign = RequestValidator(auth_token).compute_signature
    with socket("/v1/twilio", {"X-Twilio-Signature": sign(f"wss://{PUBLIC}/v1/twilio/", {})}) as stream:
        stream.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
        start = {"accountSid": "AC1", "streamSid": "MZ1", "callSid": "CA1", "tracks": ["inbound"]}
        start["mediaFormat"] = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
        start["customParameters"] = {"FirstName": "x", "languages": "en,es"}
        stream.send(json.dumps({"event": "start", "sequenceNumber": "1", "start": start, "streamSid": "MZ1"}))
        media(stream, "sequenceNumber")
        stream.send(json.dumps({"event": "stop", "stop": {"accountSid": "AC1", "callSid": "CA1"}}))
    form = {"CallSid": "CA1", "From": "+15005550006", "CallerCity": "SÃO PAULO", "Digits": ""}
    signature = sign(f"https://{PUBLIC}/v1/route/twiml?wait=9", form)
    return fetch("/v1/route/twiml?wait=9", {"X-Twilio-Signature": signature}, urllib.parse.urlencode(form).encode())


def telnyx():
    with socket("/v1/telnyx", {"x-telnyx-streaming-auth-token": key}) as stream:
        stream.send(json.dumps({"event": "connected", "version": "1.0.0"}))
        start = {"call_control_id": "v3:Ab/c=", "media_format": {"encoding": "PCMU", "sample_rate": 8000}}
        stream.send(json.dumps({"event": "start", "sequence_number": "1", "start": start, "stream_id": "1"}))
        media(stream, "sequence_number")
    return tag("v3:Ab/c=")


def jambonz():
    with socket("/v1/jambonz", {"Authorization": BASIC}, "audio.jambonz.org") as stream:
        stream.send(json.dumps({"sampleRate": 8000, "mixType": "stereo", "callSid": "j1", "callId": "sip-1"}))
        for frame in frames(linear, 320):
            stream.send(b"".join(struct.pack("<hh", *sample, 0) for sample in struct.iter_unpack("<h", frame)))
    hook = json.dumps({"call_sid": "j1", "call_id": "sip-1", "sip": {"headers": {}}}).encode()
    return fetch("/v1/route/jambonz", {"Authorization": BASIC, "Content-Type": "application/json"}, hook)


def freeswitch():
    with socket(f"/v1/freeswitch?rate=8000&token={key}", {"Origin": "http://127.0.0.1"}, "audio.drachtio.org") as fork:
        fork.send("any text at all")
        for frame in frames(linear, 320):
            fork.send(frame)
        return next(event for event in map(json.loads, fork) if event["type"] == "call.decided")["data"]["tag"]


def asterisk():
    with socket("/v1/asterisk?hand_back_seconds=30", {"Authorization": BASIC}, "media") as channel:
        channel.send("MEDIA_START connection_id:c channel:WebSocket/c/0x1 format:ulaw optimal_frame_size:160")
        channel.send(mulaw)
        assert list(channel) == [], "Asterisk would read text as a command"
    return tag("WebSocket/c/0x1")


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        answers["webhook"] = Webhook(sys.argv[6]).verify(body, dict(self.headers))["data"]["tag"]
        self.send_response(204)
        self.end_headers()


with HTTPServer(("127.0.0.1", int(sys.argv[5])), Receiver) as receiver:
    answers = {client.__name__: client() for client in (twilio, telnyx, jambonz, freeswitch, asterisk)}
    receiver.timeout = 30
    receiver.handle_request()
print(json.dumps(answers))
