"""One client: checks each message against JSON-RPC and the LSP lifecycle, then hands it to pygls."""

import logging
from collections.abc import Callable, Generator
from typing import Any

import msgspec
from lsprotocol import converters, types
from pygls import exceptions as errors
from pygls.lsp.server import LanguageServer
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
    lsp_method,
)
from pygls.uris import to_fs_path

from costline import VERSION
from costline.protocol.initialize import Features, Greeting, Options
from costline.protocol.wire import encode
from costline.rpc.transport import Outbox
from costline.sources.lenient_json import encode_soundly, parse_leniently

COST_COMMAND = "costline.cost"
OWN_ID = "costline/"  # Begins the id of each request that the server sends.

log = logging.getLogger("costline")


def _empty_lists_as_objects(value: Any, depth: int = 2) -> Any:
    """Lua cannot tell an empty object from an empty array, and sends the array."""
    if isinstance(value, dict) and depth:
        return {key: _empty_lists_as_objects(item, depth - 1) for key, item in value.items()}
    return {} if value == [] else value


class Protocol(LanguageServerProtocol):
    _server: "Server"

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Generator[Any, Any, types.InitializeResult]:
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        result.capabilities = types.ServerCapabilities(
            # An editor must not send its documents to a server that has no use for them.
            text_document_sync=types.TextDocumentSyncOptions(False, types.TextDocumentSyncKind.None_),
            execute_command_provider=types.ExecuteCommandOptions([COST_COMMAND], work_done_progress=True),
            experimental={"costline": msgspec.to_builtins(self._server.own_features)},
        )
        return result


class Server(LanguageServer):
    def __init__(self, own_features: Features) -> None:
        super().__init__("costline", VERSION, protocol_cls=Protocol, converter_factory=_converter)
        self.own_features = own_features

    def report_server_error(self, error: Exception, source: object) -> None:
        """Each error is answered or logged where it happens; pygls would also pop it up."""


def _converter() -> Any:
    converter = converters.get_converter()
    converter.register_unstructure_hook(msgspec.Struct, msgspec.to_builtins)
    return converter


class Connection:
    """Only a well-formed request that is allowed at that point reaches pygls. Any other gets its error here."""

    def __init__(
        self, outbox: Outbox, features: Features, on_ready: Callable[[], None], on_exit: Callable[[int], None]
    ) -> None:
        self.outbox = outbox
        self.server = Server(features)
        self.server.protocol.set_writer(outbox, include_headers=False)
        self._greeting: Greeting | None = None
        self._options = Options()
        self._is_shut_down = False
        self._on_ready: Callable[[], None] | None = on_ready
        self._on_exit = on_exit

    @property
    def greeting(self) -> Greeting | None:
        """None until the client has sent `initialize`."""
        return self._greeting

    @property
    def options(self) -> Options:
        return self._options

    @property
    def is_shut_down(self) -> bool:
        return self._is_shut_down

    @property
    def workspace_folder(self) -> str | None:
        greeting = self.greeting
        if greeting is None:
            return None
        uri = greeting.workspace_folders[0].uri if greeting.workspace_folders else greeting.root_uri
        return (to_fs_path(uri) if uri else None) or greeting.root_path

    def notify(self, method: str, params: msgspec.Struct) -> None:
        """It does not go through pygls, whose encoder takes ten times as long."""
        self.outbox.write(encode({"jsonrpc": "2.0", "method": method, "params": params}))

    def show(self, message: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        self.server.window_show_message(types.ShowMessageParams(kind, message))

    async def create_progress(self, token: str) -> bool:
        """Returns whether the client will show work-done progress for this token."""
        if not (self.greeting and self.greeting.shows_progress):
            return False
        method, params = types.WINDOW_WORK_DONE_PROGRESS_CREATE, types.WorkDoneProgressCreateParams(token)
        return bool(await self.server.protocol.send_request_async(method, params, token))

    def refuse(self, request: int | str | None, error: errors.JsonRpcException) -> None:
        reply = {"jsonrpc": "2.0", "id": request, "error": {"code": error.code, "message": error.message}}
        self.outbox.write(encode(reply))

    def receive(self, body: bytes) -> None:
        request = None
        try:
            message = _decode(body)
            if type(message.get("id")) in (int, str):
                request = message["id"]
            self._route(message, request)
        except errors.JsonRpcException as error:
            self.refuse(request, error)
        except Exception as error:
            log.exception("A message could not be handled")
            if request is not None:
                self.refuse(request, errors.JsonRpcInternalError(type(error).__name__))

    def _route(self, message: dict[str, Any], request: int | str | None) -> None:
        method, params = message.get("method"), message.get("params")
        if message.get("jsonrpc") != "2.0":
            raise errors.JsonRpcInvalidRequest('"jsonrpc" must be "2.0"')
        if method is None and ("result" in message or "error" in message):
            # pygls keeps the ids of both sides in one table, so a stray reply could end a request of the client's.
            if isinstance(request, str) and request.startswith(OWN_ID):
                self.server.protocol.handle_message(JsonRPCResponseMessage(request, "2.0", "error" not in message))
        elif not isinstance(method, str):
            raise errors.JsonRpcInvalidRequest('"method" must be a string')
        elif "id" in message and request is None:
            raise errors.JsonRpcInvalidRequest('"id" must be an integer or a string')
        elif not isinstance(params, dict | list | None):
            raise errors.JsonRpcInvalidRequest('"params" must be an object or an array')
        elif request is None:
            self._notification(method, params)
        else:
            self._request(request, method, params or {})

    def _notification(self, method: str, params: Any) -> None:
        handle, fields = self.server.protocol.handle_message, params if isinstance(params, dict) else {}
        if method == types.EXIT:
            self._on_exit(0 if self.is_shut_down else 1)
        elif self.greeting is None or self.is_shut_down:
            return
        elif method == types.INITIALIZED and (on_ready := self._on_ready):
            self._on_ready = None
            on_ready()
        elif method == types.CANCEL_REQUEST and type(fields.get("id")) in (int, str):
            handle(JsonRPCNotification(method, "2.0", types.CancelParams(fields["id"])))
        elif method == types.WINDOW_WORK_DONE_PROGRESS_CANCEL:
            for token, cancellable in list(self.server.work_done_progress.tokens.items()):
                if token == fields.get("token"):
                    cancellable.cancel()

    def _request(self, request: int | str, method: str, params: Any) -> None:
        if self.is_shut_down:
            raise errors.JsonRpcInvalidRequest("the server is shutting down")
        if method == types.INITIALIZE:
            params = self._greet(params)
        elif self.greeting is None:
            raise errors.JsonRpcServerNotInitialized("send initialize first")
        elif method == types.SHUTDOWN:
            self._is_shut_down, params = True, None
        elif method == types.WORKSPACE_EXECUTE_COMMAND:
            method, params = "costline/cost", _cost_params(params, self.workspace_folder)
        elif method not in self.server.protocol.fm.features:
            raise errors.JsonRpcMethodNotFound(f"there is no method {method[:100]!r}")
        self.server.protocol.handle_message(JsonRPCRequestMessage(request, method, "2.0", params))

    def _greet(self, params: Any) -> types.InitializeParams:
        if self.greeting:
            raise errors.JsonRpcInvalidRequest("initialize was already sent")
        try:
            if isinstance(params, dict) and "capabilities" in params:
                params["capabilities"] = _empty_lists_as_objects(params["capabilities"])
            self._greeting = msgspec.convert(params, Greeting)
        except msgspec.ValidationError as error:
            raise errors.JsonRpcInvalidParams(str(error)) from None
        # LSP lets the options be any value. Only an object can hold ours.
        if isinstance(options := params.get("initializationOptions"), dict):
            try:
                self._options = msgspec.convert(options, Options)
            except msgspec.ValidationError as error:
                self.show(f"costline: initializationOptions were ignored: {error}")
        return types.InitializeParams(capabilities=types.ClientCapabilities())


def _decode(body: bytes) -> dict[str, Any]:
    try:
        message = msgspec.json.decode(body)
    except (ValueError, RecursionError) as error:
        # JavaScript clients can send half an emoji, which is valid JSON that msgspec refuses.
        message = parse_leniently(body) if b"\\ud" in body.lower() else None
        if message is None:
            raise errors.JsonRpcParseError(str(error)[:200]) from None
        message = parse_leniently(encode_soundly(message))
    if not isinstance(message, dict):
        raise errors.JsonRpcInvalidRequest("a message must be one JSON object")
    return message


def _cost_params(params: Any, workspace_folder: str | None) -> dict[str, Any]:
    """The command takes a target, or `{target}`, or nothing for the workspace folder."""
    if not isinstance(params, dict) or params.get("command") != COST_COMMAND:
        raise errors.JsonRpcInvalidParams(f"the only command is {COST_COMMAND}")
    arguments = params.get("arguments") or [{"cwd": workspace_folder or "."}]
    if not isinstance(arguments, list) or not isinstance(arguments[0], dict):
        raise errors.JsonRpcInvalidParams('expected a target as the argument, such as {"cwd": "/home/me/shop"}')
    return {"target": arguments[0].get("target", arguments[0]), "workDoneToken": params.get("workDoneToken")}
