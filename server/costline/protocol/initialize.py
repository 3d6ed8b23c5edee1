"""The params of `initialize` that the server reads, and what it says of itself in the result."""

from costline.protocol.wire import Wire

# It rises only when something is removed or changes its meaning.
PROTOCOL_VERSION = 1


class Features(Wire):
    """`capabilities.experimental.costline` in the result of `initialize`."""

    protocol: int
    agents: list[str]
    topics: list[str]
    views: list[str]  # Of costline/render.
    requests: list[str]


class Options(Wire):
    status_progress: bool | None = None  # Show the status of the workspace folder as work-done progress.


class WindowCapabilities(Wire):
    work_done_progress: bool | None = None


class Capabilities(Wire):
    window: WindowCapabilities | None = None


class Folder(Wire):
    uri: str


class Greeting(Wire):
    """The part of `initialize` that is used. Decoding the rest would refuse clients newer than lsprotocol."""

    capabilities: Capabilities
    process_id: int | None = None
    root_uri: str | None = None
    root_path: str | None = None
    workspace_folders: list[Folder] | None = None

    @property
    def shows_progress(self) -> bool:
        return bool(self.capabilities.window and self.capabilities.window.work_done_progress)
