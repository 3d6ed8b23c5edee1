"""What is said when a cap is near or reached."""

from costline.protocol.chat import Budget


def cap_state(budget: Budget) -> str | None:
    """In a few words, for a notification. None for a cap that is still far off."""
    if budget.level == "ok":
        return None
    return f"{'cap reached' if budget.level == 'error' else 'near the cap'}, {budget.text}"


def cap_alert(budget: Budget) -> str | None:
    """The same as a sentence, for the top of a view, with any reason why the cap would not stop the agent."""
    state = cap_state(budget)
    return state and f"{state[0].upper()}{state[1:]}. {budget.unenforced or ''}".rstrip()


def other_limits(budgets: list[Budget]) -> list[str]:
    """The caps that have no alert, and why any of them would not stop the agent."""
    distant = [budget for budget in budgets if budget.level == "ok"]
    return [*(budget.text for budget in distant), *why_unenforced(distant)]


def why_unenforced(budgets: list[Budget]) -> list[str]:
    return list(dict.fromkeys(budget.unenforced for budget in budgets if budget.unenforced))
