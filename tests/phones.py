"""A phone at home, as a client of the API, and the alarms that a motion sensor would raise."""

from uuid import uuid4

import httpx

from fogward.domain.conditions import Condition, Sign
from fogward.domain.records import Evidence

CLINIC = {"name": "the clinic", "number": "+66 2 555 0100"}
WELL = {"systolic": 124, "diastolic": 78, "pulse_rate": 70, "spo2": 97, "temperature": 36.8}


def invite(gateway, patient_id, role="patient"):
    name = "Nok" if role == "caretaker" else None
    return gateway.post(f"/api/patients/{patient_id}/phones", role=role, name=name, helpline=CLINIC)


def secret_of(invitation):
    return invitation["link"].partition("#join=")[2]


def fall(gateway, patient_id, kind="fall", holds=False):
    def report():
        alarms, clock = gateway.core.alarms, gateway.clock
        learned = None if holds else clock.now()
        seen = Condition(
            "high", "Fell.", Evidence(time=clock.moment()), None, 0, False, True, learned
        )
        others = dict.fromkeys(alarms.of(patient_id), Sign.UNSURE)
        alarms.report(patient_id, patient_id, others | {kind: seen})

    gateway.call(report)


class Phone:
    def __init__(self, gateway, patient_id, role="patient"):
        self._gateway, self._cookies = gateway, {}
        self._csrf = {}
        secret = secret_of(invite(gateway, patient_id, role))
        joined = self.request("POST", "/api/phone", json={"secret": secret})
        self.id, self._cookies = joined.json()["id"], dict(joined.cookies)
        self._csrf = {"X-CSRF-Token": joined.json()["csrf_token"]}
        self.follow()

    @property
    def headers(self):
        return self._csrf | {"Cookie": "; ".join(map("=".join, self._cookies.items()))}

    def request(self, method, path, **options):
        """Through the harness's client, which a restart replaces, but with none of its rights."""
        request = self._gateway.api.build_request(method, path, headers=self.headers, **options)
        del request.headers["Authorization"]
        reply = self._gateway.api.send(request)
        self._gateway.api.cookies.clear()
        return reply

    def follow(self):
        self.patient_id = self.request("GET", "/api/phone").json()["patient_id"]

    def call(self, method, path, **options):
        return self.request(method, f"/api/patients/{self.patient_id}/home/{path}", **options)

    def today(self):
        return self.call("GET", "today").raise_for_status().json()

    def entry(self, ago=0, **body):
        return {"id": str(uuid4()), "time": self._gateway.now(-ago)} | body

    def send(self, entry=None, **body):
        return self.call("POST", "entries", json=entry or self.entry(**body)).status_code


class PhoneAtHub(Phone):
    """One that cannot reach its clinic's network."""

    def __init__(self, hub, gateway, patient_id, role="patient"):
        self._hub = hub
        super().__init__(gateway, patient_id, role)

    def request(self, method, path, headers=(), **options):
        if not hasattr(self, "_client"):
            self._client = httpx.Client(base_url=self._hub.url, timeout=30, verify=False)
        self._client.cookies.clear()
        headers = self.headers | {"Connection": "close"} | dict(headers)
        return self._client.request(method, path, headers=headers, **options)
