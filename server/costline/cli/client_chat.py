"""Opens the chat that an agent names to its hook or its status line."""

from costline.agents.client_input import ClientInput
from costline.chats.chat import Chat
from costline.model.agent_name import AgentName
from costline.queries.context import SessionContext
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from costline.settings.paths import real_path

_LEDGER_PATIENCE = 0.5  # Seconds. The agent is waiting, and the next run saves what this one could not.


def open_client_chat(agent: AgentName, given: ClientInput) -> SessionContext:
    """The context has yet to be updated. It has no chat if the agent has stored none under that id."""
    services = Services(strict=False, patience=_LEDGER_PATIENCE, is_brief=True)
    source = given.chat_source(services.agent(agent).roots)
    if source is None and given.searches_by_id and given.chat_id():
        source = _search(services, agent, given.chat_id())
    chat = Chat(services, real_path(source), agent) if source else None
    if chat:
        chat.include_in_reports()
    return SessionContext(services, chat, cwd=given.folder(), chat_id=given.chat_id())


def _search(services: Services, agent: AgentName, chat_id: str) -> str | None:
    from costline.chats.finders import ById

    finder = ById(services, chat_id, agents=(agent,))
    finish(finder.update())
    return finder.seed.path if finder.seed else None


def save_and_close(context: SessionContext) -> None:
    finish(context.save())
    context.services.close()
