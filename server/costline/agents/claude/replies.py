"""Puts together one call from the several lines of a reply."""

from itertools import islice

from msgspec.structs import replace

from costline.agents.claude.names import may_be_reused
from costline.agents.claude.shapes import Line, Message
from costline.agents.claude.usage import PLATFORM_IDS, Usage, advisor_part, empty_call, set_platform, set_usage
from costline.agents.reader import Batch, State
from costline.model.rows import Call, Row

NO_MODEL = "<synthetic>"  # The model of a line that Claude Code wrote itself.

_LARGEST_PLACEHOLDER = 32  # The output count that a stream announces before any text.
_IDS_REMEMBERED = 32
_SHORT_IDS_REMEMBERED = 2048
_MOST_UNDECIDED = 8


class Replies(State):
    """The replies of one conversation.

    Claude Code writes a line for each block of a reply, and repeats the usage on each. Lines with one message id are
    one call, unless they show that separate requests were given the same id, as some gateways do.
    """

    expects_iterations: bool = False  # Whether the release is known to list the iterations of a finished reply.
    call: Call | None = None  # The latest. The next five fields describe it.
    message_id: str | None = None
    request_id: str | None = None
    tokens: int = 0
    advisors: int = 0
    tool_ids: list[str] = []
    # For recent message ids, the request id and the prompt's size of the first call that had it.
    first_requests: dict[str, tuple[str | None, int]] = {}
    has_short_ids: bool = False
    lists_iterations: bool | None = None  # What this conversation's own replies have shown, if anything.
    undecided: list[Call] = []  # Short replies that were judged before that was shown.

    def take(
        self, entry: Line, message: Message, time: int, began: int, inherited: bool, rows: list[Row], out: Batch
    ) -> Call | None:
        """Returns the call that the line belongs to, if it was billed. `began` is the time of the message before."""
        usage, call = message.usage, self.call
        tokens = 0 if usage is None else usage.tokens
        if call is not None and message.id == self.message_id and message.id:
            # Nearly always, this is the next block of the latest call and says nothing new of its usage.
            is_unchanged = tokens == self.tokens and entry.request_id == self.request_id
            if is_unchanged or not self._is_new_request(entry, usage, call, began):
                if call is not out.open:
                    call = self.call = out.revisable(call, rows)
                call.time = time or call.time
                # An unfinished call also takes equal counts, since they may come with the reason why it stopped.
                has_grown = tokens >= self.tokens if call.partial else tokens > self.tokens
                if has_grown and usage is not None:
                    self.tokens = tokens
                    self._set_counts(call, entry, message, usage, rows, out)
                return call
        if usage is None or tokens == 0 or message.model == NO_MODEL:
            return None
        call = self.call = out.open = self._start(entry, message, usage, time, began, inherited)
        rows.append(call)
        self.tokens = tokens
        self._set_counts(call, entry, message, usage, rows, out)
        return call

    def _is_new_request(self, entry: Line, usage: Usage | None, call: Call, began: int) -> bool:
        """For a line with the latest call's message id."""
        if entry.request_id != self.request_id and entry.request_id and self.request_id:
            return True
        if call.partial or not usage or not usage.prompt_size:
            return False
        follows_another_message = began != call.time
        return follows_another_message and usage.prompt_size != call.prompt_size

    def _start(self, entry: Line, message: Message, usage: Usage, time: int, began: int, inherited: bool) -> Call:
        key, first_requests = message.id, self.first_requests
        if key is None:
            key = entry.uuid or f"{entry.session_id}:{time}:{usage.tokens}"
        elif key in first_requests:
            key = self._key_for_known_id(key, entry.request_id, usage.prompt_size)
        else:
            first_requests[key] = entry.request_id, usage.prompt_size
            if may_be_reused(key):
                self.has_short_ids = True
            if len(first_requests) > _IDS_REMEMBERED:
                self._forget_an_id()
        call = empty_call(key, time, message.model, entry.git_branch)
        call.effort, call.began = entry.effort, began
        if inherited:
            call.inherited = True
        if entry.requested_model or key.startswith(PLATFORM_IDS):
            set_platform(call, entry.requested_model)
        self.message_id, self.request_id = message.id, entry.request_id
        self.advisors, self.tool_ids = 0, []
        return call

    def _forget_an_id(self) -> None:
        """A short id can come again at any time, so it is kept until there are very many."""
        ids = self.first_requests
        is_oldest = len(ids) == _IDS_REMEMBERED + 1
        no_longer_recent = next(iter(ids) if is_oldest else islice(reversed(ids), _IDS_REMEMBERED, None))
        if not may_be_reused(no_longer_recent):
            del ids[no_longer_recent]
        elif len(ids) > _SHORT_IDS_REMEMBERED:
            del ids[next(iter(ids))]

    def _key_for_known_id(self, message_id: str, request_id: str | None, prompt_size: int) -> str:
        """It depends only on the request, so a line that is written again gets the key that it had."""
        first_request_id, first_size = self.first_requests[message_id] = self.first_requests.pop(message_id)
        if request_id and first_request_id and request_id != first_request_id:
            return f"{message_id}:{request_id}"
        is_late_line = request_id is not None and request_id == first_request_id and message_id != self.message_id
        if prompt_size == first_size or not first_size or is_late_line:
            return message_id
        return f"{message_id}:{prompt_size}"

    def _set_counts(self, call: Call, entry: Line, message: Message, usage: Usage, rows: list[Row], out: Batch) -> None:
        advisors = set_usage(call, usage)
        call.partial = message.stop_reason is None or self._was_cut(call, usage, rows)
        if entry.costUSD:
            call.picodollars = round(entry.costUSD * 1e12)
        if advisors:
            for advisor in advisors[self.advisors :]:
                self.advisors += 1
                rows.append(advisor_part(call, advisor, self.advisors))
                out.open = None

    def _was_cut(self, call: Call, usage: Usage, rows: list[Row]) -> bool:
        """A broken stream keeps the output count that it opened with, and lists no iterations.

        But some releases and gateways never list any, and then a short reply is only a short reply.
        """
        if not usage.has_empty_iterations():
            if not self.lists_iterations and usage.has_iterations():
                self._decide(call, rows, lists_iterations=True)
            return False
        if usage.output_tokens > _LARGEST_PLACEHOLDER:
            self._decide(call, rows, lists_iterations=False)
            return False
        if self.lists_iterations is not None:
            return self.lists_iterations
        if len(self.undecided) < _MOST_UNDECIDED:
            self.undecided.append(call)
        return self.expects_iterations

    def _decide(self, call: Call, rows: list[Row], *, lists_iterations: bool) -> None:
        """Revise the short replies that were judged wrongly. `call` must stay the latest reply in `rows`."""
        self.lists_iterations = lists_iterations
        wrong = [early for early in self.undecided if early.key != call.key and early.partial != lists_iterations]
        if wrong:
            rows += [replace(early, partial=lists_iterations) for early in wrong]
            rows.append(call)
        self.undecided = []
