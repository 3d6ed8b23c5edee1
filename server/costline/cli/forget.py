"""`costline forget TARGET`."""

from costline.chats.forgetting import ChatToForget, find_chats_to_forget, forget
from costline.chats.targets import typed_target
from costline.cli.options import parser
from costline.cli.running import started, with_progress
from costline.model.errors import UserError
from costline.model.spend import total
from costline.render.text import clean, counted, money
from costline.runtime.services import Services
from costline.team.forgotten import note_forgotten
from costline.team.names import chat_name

_MOST_LISTED = 10
_SHORTEST_ID = 20


def run(arguments: list[str]) -> int:
    command = parser("forget")
    command.add_argument("target", metavar="TARGET", help="a session file, a session id, or a folder for all its chats")
    command.add_argument("--yes", "-y", action="store_true", help="do not ask first")
    options = command.parse_args(arguments)
    with started() as services:
        try:
            chats = with_progress(find_chats_to_forget(services, options.target))
        except UserError:
            if not _may_be_in_team_alone(services, options.target):
                raise
            return _forget_in_team(options.target, is_confirmed=options.yes)
        if not chats:
            raise UserError(f"no chat is known for {options.target!r}; `costline sessions` lists the chats")
        if not options.yes and not _confirmed(chats):
            print("Nothing was forgotten.")
            return 1
        deleted = with_progress(forget(services, chats))
        if services.config.team.database:
            note_forgotten(chat_name(chat.tree.root.id) for chat in chats)
    print(f"Forgot {_amount(chats)}.")
    for path in deleted:
        print(f"Deleted {clean(path)}, a damaged copy of the ledger that held some of it.")
    if remaining := [file for chat in chats for file in chat.remaining_files]:
        print("These files still exist, and will be read again unless you delete them:")
        print(_listed(list(dict.fromkeys(remaining))))
    if databases := {database for chat in chats for database in chat.remaining_databases}:
        print("Unless you delete the chats in the agent too, they will be read again from its database:")
        print(_listed(sorted(databases)))
    return 0


def _may_be_in_team_alone(services: Services, target: str) -> bool:
    """A ledger that was restored or replaced can lack a chat that this machine once sent."""
    is_whole_id = len(target) >= _SHORTEST_ID and typed_target(services, target).session_id == chat_name(target)
    return is_whole_id and bool(services.config.team.database) and not services.ledger.problem


def _forget_in_team(chat: str, *, is_confirmed: bool) -> int:
    print(f"The ledger has no chat {chat}. If this machine ever sent it, it can be removed from the team's database.")
    if not (is_confirmed or _agrees()):
        print("Nothing was forgotten.")
        return 1
    note_forgotten([chat])
    print("The next `costline sync` will remove it, and say how many calls it had.")
    return 0


def _amount(chats: list[ChatToForget]) -> str:
    spend = total(chat.tree.figures()[chat.tree.root.id].inclusive for chat in chats)
    return f"{counted(len(chats), 'chat')} ({counted(spend.calls, 'call')}, {money(spend.usd, spend.label)})"


def _listed(items: list[str]) -> str:
    lines = [f"  {clean(item)}" for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"  and {len(items) - _MOST_LISTED:,} more")
    return "\n".join(lines)


def _confirmed(chats: list[ChatToForget]) -> bool:
    print(f"This removes {_amount(chats)} from the ledger and its backup, for good:")
    print(_listed([f"{chat.tree.agent.name} {chat.tree.root.id} in {chat.tree.cwd or 'no folder'}" for chat in chats]))
    return _agrees()


def _agrees() -> bool:
    try:
        return input("Forget? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        raise UserError("there was no answer, so nothing was forgotten; add --yes to go ahead") from None
