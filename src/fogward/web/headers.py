"""The headers that every reply carries."""

CONFINED = "base-uri 'none'; frame-ancestors 'none'"
INERT = f"sandbox; default-src 'none'; form-action 'none'; {CONFINED}"
"""The policy for what another machine wrote, which must never act as one of our pages."""

HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'self'; object-src 'none'; form-action 'self'; {CONFINED}"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
