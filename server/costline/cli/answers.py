"""The commands that a hook answers in place of the model."""

from costline.model.caps import parse_budget_command
from costline.model.errors import UserError
from costline.queries.context import SessionContext
from costline.runtime.jobs import finish


def answer(context: SessionContext, name: str, *words: str) -> str:
    if words and name != "budget":
        raise UserError(f"{name} takes no arguments here; in a terminal, `costline {name}` can show any chat")
    if context.chat and name != "budget":
        context.chat.want_detail()
    finish(context.update())
    if name == "budget":
        from costline.queries.budgets import run_budget_command

        return finish(run_budget_command(context, parse_budget_command(" ".join(words)))).text
    from costline.queries.detail import SessionDetail

    detail = SessionDetail(context)
    return str(detail.cost().text if name == "cost" else detail.trends().text)
