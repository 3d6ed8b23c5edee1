"""The commands that a hook answers in place of the model."""

from costline.engine.budget import Scope, set_cap
from costline.engine.focus import Focus
from costline.engine.work import finish
from costline.model.errors import UserError
from costline.views.gate import budgets_view


def _budget(focus: Focus, words: tuple[str, ...]) -> str:
    amount = [word for word in words if word.lower() not in ("day", "--day")]
    scope: Scope = "chat" if len(amount) == len(words) else "day"
    if amount:
        set_cap(focus.engine, scope, focus.chat.names if focus.chat else [], " ".join(amount))
    finish(focus.prepare())
    return budgets_view(focus).text


def answer(focus: Focus, name: str, *words: str) -> str:
    if words and name != "budget":
        raise UserError(f"{name} takes no arguments here; in a terminal, `costline {name}` can show any chat")
    if focus.chat:
        focus.chat.detailed = name != "budget"
        finish(focus.chat.refresh())
    if name == "budget":
        return _budget(focus, words)
    from costline.views.view import View

    finish(focus.prepare())
    return str((View(focus).cost() if name == "cost" else View(focus).trends()).text)
