"""A browser without its pages, and a passkey without its phone, for the tests of signing in."""

import hashlib
import json
import os
from contextlib import contextmanager
from itertools import count

import cbor2
import pyotp
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from webauthn.helpers import bytes_to_base64url
from websockets.sync.client import connect

PASSWORD = "correct horse"
_NUMBERS = count(1)


class Screen:
    """Keeps its cookies and its newest CSRF token. To the gateway it is at `localhost`."""

    def __init__(self, gateway, user=None):
        self.gateway, self.user, self.client = gateway, user, gateway.client()
        self.origin = f"http://localhost:{gateway.port}"
        self.client.headers.update({"Host": f"localhost:{gateway.port}", "Origin": self.origin})

    def call(self, method, path, **body):
        reply = self.client.request(method, path, json=body)
        if reply.status_code == 200 and "csrf_token" in reply.text:
            self.client.headers["X-CSRF-Token"] = reply.json()["csrf_token"]
        return reply

    def post(self, path, **body):
        return self.call("POST", path, **body)

    def status(self, path):
        return self.client.get(path).status_code

    def sign_in(self):
        return self.post("/api/session", name=self.user["name"], password=PASSWORD)

    def with_code(self, code, **more):
        ticket = self.sign_in().json()["ticket"]
        return self.post("/api/session/code", ticket=ticket, code=code, **more)

    def another(self):
        return Screen(self.gateway, self.user)

    def add_app(self):
        """Return a function that gives the app's code, and the recovery codes."""
        offer = self.post("/api/account/app").json()

        def code(plus=0):
            return pyotp.TOTP(offer["secret"]).at(int(self.gateway.now(plus)))

        reply = self.post("/api/account/confirm", ticket=offer["ticket"], code=code())
        self.gateway.skip(30)
        return code, reply.json()["recovery_codes"]

    def add_passkey(self):
        key, asked = Key(), self.post("/api/account/challenge").json()
        made = key.create(asked["options"], self.origin)
        self.post("/api/account/passkeys", ticket=asked["ticket"], credential=made, name="Phone")
        return key

    def with_passkey(self, key, ticket=None, origin=None, **how):
        asked = self.post("/api/session/challenge", ticket=ticket).json()
        answer = key.get(asked["options"], origin or self.origin, **how)
        self.last_answer = {"ticket": asked["ticket"], "credential": answer}
        return self.post("/api/session/passkey", **self.last_answer)

    @contextmanager
    def listen(self, query="", wanted=None):
        """Give a function that returns the stream's next message of a type."""
        cookies = "; ".join(map("=".join, self.client.cookies.items()))
        url = f"{self.gateway.url.replace('http', 'ws')}/api/live{query}"
        with connect(url, additional_headers={"Cookie": cookies}) as socket:
            if wanted:
                socket.send(json.dumps(wanted))

            def until(kind, holding=""):
                texts = (socket.recv(20) for _ in range(40))
                return next(t for t in texts if json.loads(t)["type"] == kind and holding in t)

            yield until


def signed_in(gateway, role="clinician"):
    user = gateway.post("/api/users", name=f"{role} {next(_NUMBERS)}", role=role, password=PASSWORD)
    screen = Screen(gateway, user)
    assert screen.sign_in().status_code == 200
    return screen


class Key:
    def __init__(self):
        self.id, self.count = os.urandom(16), 0
        self._key = ec.generate_private_key(ec.SECP256R1())

    def create(self, options, origin):
        point = self._key.public_key().public_numbers()
        public = {1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}
        data = self._data(options["rp"]["id"], 0x45) + bytes(16) + b"\0\x10" + self.id
        made = {"fmt": "none", "attStmt": {}, "authData": data + cbor2.dumps(public)}
        client = _client_data("create", options, origin)
        return self._answer(clientDataJSON=client, attestationObject=cbor2.dumps(made))

    def get(self, options, origin, verified=True):
        data = self._data(options["rpId"], 0x05 if verified else 0x01)
        client = _client_data("get", options, origin)
        signed = self._key.sign(data + hashlib.sha256(client).digest(), ec.ECDSA(hashes.SHA256()))
        return self._answer(clientDataJSON=client, authenticatorData=data, signature=signed)

    def _data(self, host, flags):
        self.count += 1
        return hashlib.sha256(host.encode()).digest() + bytes([flags]) + self.count.to_bytes(4)

    def _answer(self, **parts):
        name = bytes_to_base64url(self.id)
        response = {part: bytes_to_base64url(value) for part, value in parts.items()}
        return {"id": name, "rawId": name, "type": "public-key", "response": response}


def _client_data(verb, options, origin):
    said = {"type": f"webauthn.{verb}", "challenge": options["challenge"], "origin": origin}
    return json.dumps(said).encode()
