"""Turns errors into RFC 9457 problem details."""

import logging
from http import HTTPStatus
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException, ValidationException
from msgspec import Struct

from fogward.domain import errors

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_STATUS = {
    errors.TooLargeError: 413,
    errors.InvalidError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.CredentialError: 401,
    errors.ForbiddenError: 403,
    errors.ThrottledError: 429,
    errors.StoreError: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


class Problem(Struct):
    title: str
    status: int
    detail: str
    type: str = "about:blank"


def problem_of(error: Exception) -> Problem:
    status, detail = _explain(error)
    return Problem(HTTPStatus(status).phrase, status, detail)


def problem_response(problem: Problem) -> Response[Any]:
    return Response(
        problem,
        status_code=problem.status,
        media_type=MEDIA_TYPE,
        headers=_HEADERS.get(problem.status),
    )


def _explain(error: Exception) -> tuple[int, str]:
    for kind, status in _STATUS.items():
        if isinstance(error, kind):
            return status, str(error)
    if isinstance(error, ValidationException):
        causes = error.extra if isinstance(error.extra, list) else []
        said = (f"{cause.get('key', 'body')}: {cause['message']}" for cause in causes)
        return 422, "; ".join(each.removeprefix("data: ") for each in said) or error.detail
    if isinstance(error, HTTPException) and error.status_code < 500:
        return error.status_code, error.detail
    if isinstance(error, RecursionError):
        return 422, "the body is nested too deeply"
    logger.error("A request failed.", exc_info=error)
    return 500, "the gateway failed on this request; its log has the cause"
