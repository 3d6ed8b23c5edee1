"""What each request does."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import UNSET, Struct

from costline.limits.agent_reports import note_check, replace_plan_readings
from costline.model.caps import BudgetCommand, parse_budget_command, parse_cap
from costline.model.errors import UserError
from costline.model.facts import PlanReading
from costline.protocol import requests as wire
from costline.protocol.chat import Breakdown, Status, Trends
from costline.protocol.doctor import Doctor
from costline.protocol.frame import Frame
from costline.protocol.listings import Export, Sessions, Why, WhyParams
from costline.protocol.overview import Overview
from costline.protocol.prices import Prices
from costline.protocol.report import Report, ReportParams, ScopeParams
from costline.queries.budgets import run_budget_command
from costline.queries.client_settings import client_settings
from costline.queries.context import SessionContext
from costline.queries.doctor import doctor
from costline.queries.export import export
from costline.queries.gate import gate
from costline.queries.listings import sessions
from costline.queries.prices import prices_view
from costline.queries.report import report
from costline.queries.status import Layout, status
from costline.queries.why import why, why_of_chat
from costline.render.terminal.render import render, render_overview
from costline.render.terminal.views import OVERVIEW_VIEWS, REPORT_VIEW
from costline.rpc.asyncio_edge import RunningRequest
from costline.rpc.client_paths import absolute_path
from costline.rpc.jobs import run
from costline.rpc.state import ServerState
from costline.settings.paths import real_path

Handler = Callable[[ServerState, Any], Awaitable[object]]

# By method name. A handler's annotations are the method's params and result, here and in the JSON Schema.
REQUESTS: dict[str, Handler] = {}


def request(name: str) -> Callable[[Handler], Handler]:
    return lambda handler: REQUESTS.setdefault(f"costline/{name}", handler)


@request("subscribe")
async def _subscribe(server: ServerState, params: wire.SubscribeParams) -> wire.Subscribed:
    def send(topic: wire.TopicName, payload: Struct) -> None:
        server.connection.notify(f"costline/{topic}", payload)
        if params.alerts and isinstance(payload, Status):
            server.cap_alerts.notice(payload)

    subscriptions = server.subscriptions
    subscription = await subscriptions.subscribe(params, send)
    running = RunningRequest()

    def begin_unless_cancelled() -> None:
        if running.was_cancelled:
            subscriptions.unsubscribe(subscription)
        else:
            subscriptions.begin(subscription)

    running.after_reply(begin_unless_cancelled)
    return wire.Subscribed(subscription.number)


@request("unsubscribe")
async def _unsubscribe(server: ServerState, params: wire.Subscribed) -> None:
    server.subscriptions.unsubscribe(server.subscriptions.get(params.subscription))


@request("status")
async def _status(server: ServerState, params: wire.StatusParams) -> Status:
    layout = Layout.of(params.segments, params.width)
    async with server.session(params, detailed=False) as detail:
        if layout.segments:
            layout.prepare(detail.context)
            await run(detail.context.update())
        return status(detail.context, layout)


@request("cost")
async def _cost(server: ServerState, params: wire.ChatParams) -> Breakdown:
    async with server.session(params, detailed=True) as detail:
        return detail.cost()


@request("trends")
async def _trends(server: ServerState, params: wire.ChatParams) -> Trends:
    async with server.session(params, detailed=True) as detail:
        return detail.trends()


@request("overview")
async def _overview(server: ServerState, params: wire.NoParams) -> Overview:
    async with server.overview.borrowed(fresh=True) as context:
        return context.overview()


@request("hint")
async def _hint(server: ServerState, params: wire.HintParams) -> None:
    subscription = server.subscriptions.get(params.subscription)
    named, has_tip = wire.ChatParams(subscription=params.subscription), params.tip is not UNSET
    async with server.session(named, detailed=has_tip, fresh=has_tip) as detail:
        context = detail.context
        if params.context_window is not UNSET:
            last_reply = context.last_reply()
            model = params.model or (last_reply.model if last_reply else None)
            if params.context_window is None:
                context.hints.context_windows.pop(model, None)
            else:
                context.hints.context_windows[model] = params.context_window
        if params.effort is not UNSET:
            context.hints.effort = params.effort
        if params.enforces_caps is not UNSET:
            context.hints.enforces_caps = params.enforces_caps
        if params.tip is not UNSET:
            context.hints.choose_tip(params.tip, context.history(context.node.main if context.node else None))
        await run(context.update())
    server.subscriptions.wake(subscription)


@request("render")
async def _render(server: ServerState, params: wire.RenderParams) -> Frame:
    if params.view == REPORT_VIEW:
        return await run(server.report_view.frame(params))
    if params.view in OVERVIEW_VIEWS:
        async with server.overview.borrowed(fresh=False) as context:
            return render_overview(params, context.overview())
    async with server.session(params, detailed=True, fresh=False) as detail:
        return render(params, detail.series(), detail.breakdown, detail.title, detail.status)


@request("page")
async def _page(server: ServerState, params: wire.PageParams) -> wire.Page:
    from costline.queries.page import chat_page
    from costline.queries.period_page import period_page
    from costline.render.page.overview import overview_page

    if params.view == "report":
        scope = ReportParams(by="day", period=params.period)
        return wire.Page(await run(period_page(server.services, scope, has_host=True, nonce=params.nonce)))
    if params.view == "overview":
        async with server.overview.borrowed(fresh=False) as context:
            return wire.Page(overview_page(context.overview(), params.nonce))
    async with server.session(params, detailed=True, fresh=False) as detail:
        return wire.Page(await run(chat_page(detail, is_live=params.subscription is not None, nonce=params.nonce)))


@request("checkBudget")
async def _check_budget(server: ServerState, params: wire.CheckBudgetParams) -> None:
    change = str(parse_budget_command(params.typed).change or "default")
    if change.lower() != "default":
        parse_cap(change.removeprefix("+"))


@request("budget")
async def _budget(server: ServerState, params: wire.BudgetParams) -> wire.Budgets:
    if params.typed is None:
        command = BudgetCommand(params.scope, params.cap)
    elif params.scope is None and params.cap is None:
        command = parse_budget_command(params.typed)
    else:
        raise UserError("give either typed, or a cap and a scope")
    if params.target is None and params.subscription is None:
        context = SessionContext(server.services, None, cwd=server.connection.workspace_folder)
        result = await run(run_budget_command(context, command))
    else:
        async with server.session(params, detailed=False) as detail:
            result = await run(run_budget_command(detail.context, command))
    if command.change is not None:
        server.wake_all()
    return result


@request("gate")
async def _gate(server: ServerState, params: wire.GateParams) -> wire.Gate:
    async with server.session(params, detailed=False) as detail:
        context = detail.context
        if context.chat:
            # Only an agent's own client asks. What it has spent must count in other processes' caps at once.
            context.chat.include_in_reports()
            await run(context.update())
            await run(context.save())
            note_check(server.services, context.chat.names[0])
        return gate(context, params.command, params.notices)


@request("windows")
async def _windows(server: ServerState, params: wire.WindowsParams) -> None:
    now = int(time.time() * 1000)
    readings = [PlanReading(None, each.minutes, each.percent, each.resets_at, now) for each in params.windows]
    try:
        replace_plan_readings(server.services, params.agent, params.file and real_path(params.file), readings)
    except OSError as error:
        raise UserError(
            f"the windows cannot be saved in {server.services.shared_state.folder}: {error.strerror}"
        ) from None
    server.wake_all()


@request("settings")
async def _settings(server: ServerState, params: wire.SettingsParams) -> wire.ClientSettings:
    cwd = absolute_path(params.cwd, server.connection.workspace_folder) if params.cwd else None
    return client_settings(server.services, cwd)


@request("sessions")
async def _sessions(server: ServerState, params: wire.SessionsParams) -> Sessions:
    return await run(sessions(server.services, params))


@request("report")
async def _report(server: ServerState, params: ReportParams) -> Report:
    return await run(report(server.services, params))


@request("why")
async def _why(server: ServerState, params: WhyParams) -> Why:
    if params.target is None and params.subscription is None:
        return await run(why(server.services, params))
    chat = wire.ChatParams(target=params.target, subscription=params.subscription)
    async with server.session(chat, detailed=True) as detail:
        return why_of_chat(detail.context, detail.breakdown(), params)


@request("export")
async def _export(server: ServerState, params: ScopeParams) -> Export:
    return await run(export(server.services, params))


@request("prices")
async def _prices(server: ServerState, params: wire.PricesParams) -> Prices:
    return prices_view(server.services.table, params.model)


@request("doctor")
async def _doctor(server: ServerState, params: wire.NoParams) -> Doctor:
    from costline.install import client_states

    return await run(doctor(server.services, client_states()))
