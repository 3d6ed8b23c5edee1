"""The commands that a hook answers in place of the model."""

from costline.limits.caps import Scope, set_cap
from costline.model.errors import UserError
from costline.queries.context import SessionContext
from costline.queries.gate import budgets_view
from costline.runtime.jobs import finish


def _budget(context: SessionContext, words: tuple[str, ...]) -> str:
    amount = [word for word in words if word.lower() not in ("day", "--day")]
    scope: Scope = "chat" if len(amount) == len(words) else "day"
    if amount:
        set_cap(context.services, scope, context.chat.names if context.chat else [], " ".join(amount))
    finish(context.update())
    return budgets_view(context).text


def answer(context: SessionContext, name: str, *words: str) -> str:
    if words and name != "budget":
        raise UserError(f"{name} takes no arguments here; in a terminal, `costline {name}` can show any chat")
    if context.chat and name != "budget":
        context.chat.want_detail()
    finish(context.update())
    if name == "budget":
        return _budget(context, words)
    from costline.queries.detail import SessionDetail

    return str((SessionDetail(context).cost() if name == "cost" else SessionDetail(context).trends()).text)
