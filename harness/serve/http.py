"""Streamable HTTP at /mcp and plain JSON at /context, behind one check of Host, Origin and token."""

import socket
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, Literal

import msgspec
import uvicorn
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from mcp.types import UNSUPPORTED_PROTOCOL_VERSION
from mcp.types.version import KNOWN_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from harness.errors import HarnessError
from harness.serve.service import Access, Forbidden, Json, Service
from harness.serve.tokens import Tokens
from harness.serve.tools import mcp_server

LOOPBACK = "127.0.0.1"
ACCESS = "harness.access"


class ContextParameters(msgspec.Struct, forbid_unknown_fields=True):
    """The parameters of GET /context."""

    q: str = ""
    kind: Literal["knowledge", "passage", "code", "summary", "recall"] = "knowledge"
    limit: int | None = None
    offset: int | None = None
    collection: str | None = None
    session: str | None = None
    id: str | None = None
    debug: str = "0"


class App:
    def __init__(self, service: Service, port: int) -> None:
        self._service = service
        self._tokens = Tokens(service.root)
        hosts = [f"{LOOPBACK}:{port}", f"localhost:{port}"]
        security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
        self._security = TransportSecurityMiddleware(security)
        self.project, self.tenant = (mcp_server(service, _access_of, whole) for whole in (True, False))
        # Stateless, so that no session begun with one token can be carried on with another.
        self._project_app, self._tenant_app = (
            server.streamable_http_app(stateless_http=True, json_response=True, transport_security=security)
            for server in (self.project, self.tenant)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = await self._route(Request(scope))
        await handler(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        refusal = await self._security.validate_request(request)
        if refusal:
            return refusal
        collection = self._opened_by(request)
        if collection is None:
            problem = "send `Authorization: Bearer TOKEN`; `harness serve --print-token` prints the token"
            return JSONResponse({"error": problem}, 401, {"WWW-Authenticate": "Bearer"})
        access = request.scope[ACCESS] = Access(collection or None)
        if request.scope["path"] == "/mcp":
            app = self._tenant_app if access.collection else self._project_app
            return _version_refusal(request) or app
        if request.scope["path"] != "/context":
            return JSONResponse({"error": "the paths are /mcp and /context"}, 404)
        if request.method != "GET":
            return JSONResponse({"error": "/context takes GET"}, 405, {"Allow": "GET"})
        return await self._context(request, access)

    def _opened_by(self, request: Request) -> str | None:
        """What the request's bearer token opens, as `Tokens.opens` gives it."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        return self._tokens.opens(token.strip())

    async def _context(self, request: Request, access: Access) -> Response:
        try:
            question = msgspec.convert(dict(request.query_params), ContextParameters, strict=False)
            return JSONResponse(await self._answer(question, access), headers={"Cache-Control": "no-store"})
        except Exception as error:
            return JSONResponse({"error": self._service.explain(error)}, _status_of(error))

    async def _answer(self, asked: ContextParameters, access: Access) -> Json:
        service, debug = self._service, asked.debug.lower() not in ("0", "false", "no")
        match asked.kind:
            case "knowledge":
                return await service.knowledge(access, asked.q, asked.collection, asked.limit, debug)
            case "passage":
                return await service.passage(access, asked.id or "", asked.collection)
            case "code":
                return await service.code(access, asked.q, asked.limit, debug)
            case "summary":
                return {"text": await service.summary(access, asked.session)}
            case "recall":
                query = asked.q or None
                return {"text": await service.recall(access, asked.session, asked.id, query, asked.offset, asked.limit)}


async def serve(service: Service, port: int, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise HarnessError(f"cannot listen on port {port}: {error}; choose another with --port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
        port = listener.getsockname()[1]  # the one that the system chose, if it was 0
        app = App(service, port)
        config = uvicorn.Config(app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=2)
        async with app.project.session_manager.run(), app.tenant.session_manager.run():
            announce(f"http://{LOOPBACK}:{port}")
            await uvicorn.Server(config).serve([listener])


def _status_of(error: Exception) -> HTTPStatus:
    if isinstance(error, Forbidden):
        return HTTPStatus.FORBIDDEN
    if isinstance(error, HarnessError | msgspec.ValidationError):
        return HTTPStatus.BAD_REQUEST
    return HTTPStatus.INTERNAL_SERVER_ERROR


def _version_refusal(request: Request) -> Response | None:
    """The SDK takes an unknown version for a new one, and would complain of an older client's missing fields."""
    version = request.headers.get("mcp-protocol-version")
    if version is None or version in KNOWN_PROTOCOL_VERSIONS or "mcp-method" in request.headers:
        return None
    data = {"requested": version, "supported": KNOWN_PROTOCOL_VERSIONS}
    error = {"code": UNSUPPORTED_PROTOCOL_VERSION, "message": f"Unsupported protocol version {version}", "data": data}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)


def _access_of(context: Context[Any, Any]) -> Access:
    request: Any = context.request_context.request
    access: Access = request.scope[ACCESS]
    return access
