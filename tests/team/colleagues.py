"""A member of staff, who does through the API what the Team page does."""

from tests.harness import eventually


class Staff:
    def __init__(self, site, name, role="clinician"):
        self.site, self.name = site, name
        self.token = site.post("/api/tokens", name=name, role=role)["token"]
        self.user_id = site.call(site.core.accounts.named, name).id
        self.id = f"{site.core.store.log.site_id}-{self.user_id}"

    def ask(self, method, path, **body):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.site.api.request(method, path, json=body or None, headers=headers)

    def do(self, method, path, **body):
        reply = self.ask(method, path, **body)
        assert reply.is_success, f"{reply.status_code}: {reply.text}"
        return reply.json() if reply.content else None

    def directory(self, search=""):
        found = self.do("GET", f"/api/team/colleagues?search={search}")["items"]
        return {each["name"]: each["site"] for each in found}

    def finds(self, *others):
        eventually(lambda: {each.name for each in others} <= self.directory().keys())

    def write(self, other, text, **more):
        return self.do("POST", f"/api/team/conversations/{other.id}", text=text, **more)

    def messages(self, other):
        """Oldest first."""
        return self.do("GET", f"/api/team/conversations/{other.id}?limit=2000")["items"][::-1]

    def column(self, other, field="text"):
        return [each[field] for each in self.messages(other)]

    def sees(self, other, values, field="text"):
        eventually(lambda: self.column(other, field) == values)

    def read(self, other, message):
        self.do("POST", f"/api/team/conversations/{other.id}/read", through=message["id"])

    @property
    def unread(self):
        return self.do("GET", "/api/team/unread")["unread"]

    def share(self, other, patient_id, kind="case", **more):
        return self.do("POST", f"/api/patients/{patient_id}/shares", to=other.id, kind=kind, **more)

    def open(self, message):
        return self.do("POST", f"/api/team/shares/{message['id']}/open")

    def withdraw(self, message):
        return self.do("POST", f"/api/team/shares/{message['id']}/withdraw")


def kinds_kept(site):
    """Return the kinds of which the store has any version of any record."""
    return {kind for (kind,) in site.core.store.queries.rows("SELECT DISTINCT kind FROM events")}


def holds(site, text):
    query = "SELECT 1 FROM events WHERE instr(body, ?)"
    return bool(site.core.store.queries.rows(query, (text,)))


def acts(site, patient_id):
    entries = site.get("/api/audit", patient_id=patient_id)["items"]
    return {(each["name"], each["act"]) for each in entries if "name" in each}
