"""What each request does."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import UNSET
from pygls.exceptions import JsonRpcException, JsonRpcInternalError, JsonRpcInvalidParams

from costline.limits.agent_reports import replace_plan_readings
from costline.model.caps import BudgetCommand, parse_budget_command
from costline.model.errors import UserError
from costline.model.facts import PlanReading
from costline.protocol import requests as wire
from costline.protocol.chat import Breakdown, Status, Trends
from costline.protocol.doctor import Doctor
from costline.protocol.frame import Frame
from costline.protocol.listings import Export, Report, Sessions
from costline.protocol.prices import Prices
from costline.queries.budgets import run_budget_command
from costline.queries.context import SessionContext
from costline.queries.doctor import doctor
from costline.queries.export import export
from costline.queries.gate import gate
from costline.queries.listings import report, sessions
from costline.queries.prices import prices_view
from costline.queries.status import status
from costline.render.terminal.render import render
from costline.rpc.change_monitor import ChangeMonitor
from costline.rpc.connection import log
from costline.rpc.jobs import Reporter, reporter, run
from costline.rpc.open_chats import OpenChats
from costline.settings.paths import real_path

Handler = Callable[[OpenChats, Any], Awaitable[object]]

# By method name. A handler's annotations are the method's params and result, here and in the JSON Schema.
REQUESTS: dict[str, Handler] = {}
NOTIFICATIONS = {"costline/status": Status, "costline/breakdown": Breakdown, "costline/trends": Trends}


def request(name: str) -> Callable[[Handler], Handler]:
    return lambda handler: REQUESTS.setdefault(f"costline/{name}", handler)


@request("subscribe")
async def _subscribe(open_chats: OpenChats, params: wire.SubscribeParams) -> wire.Subscribed:
    notify = open_chats.connection.notify
    subscription = await open_chats.subscribe(
        params.target, params.topics, lambda topic, body: notify(f"costline/{topic}", body)
    )
    if task := asyncio.current_task():
        # pygls sends the reply from the task's first callback.
        task.add_done_callback(
            lambda done: (open_chats.unsubscribe if done.cancelled() else open_chats.open)(subscription)
        )
    return wire.Subscribed(subscription.number)


@request("unsubscribe")
async def _unsubscribe(open_chats: OpenChats, params: wire.Subscribed) -> None:
    open_chats.unsubscribe(open_chats.subscription(params.subscription))


@request("status")
async def _status(open_chats: OpenChats, params: wire.ChatParams) -> Status:
    async with open_chats.viewing(params, detailed=False) as view:
        return status(view.context)


@request("cost")
async def _cost(open_chats: OpenChats, params: wire.ChatParams) -> Breakdown:
    async with open_chats.viewing(params, detailed=True) as view:
        return view.cost()


@request("trends")
async def _trends(open_chats: OpenChats, params: wire.ChatParams) -> Trends:
    async with open_chats.viewing(params, detailed=True) as view:
        return view.trends()


@request("hint")
async def _hint(open_chats: OpenChats, params: wire.HintParams) -> None:
    named = wire.ChatParams(subscription=params.subscription)
    async with open_chats.viewing(named, detailed=bool(params.tip is not UNSET), fresh=params.tip is not UNSET) as view:
        context = view.context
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
    open_chats.push(open_chats.subscription(params.subscription))


@request("render")
async def _render(open_chats: OpenChats, params: wire.RenderParams) -> Frame:
    async with open_chats.viewing(params, detailed=True, fresh=False) as view:
        return render(params, view.series(), view.breakdown, view.title)


@request("page")
async def _page(open_chats: OpenChats, params: wire.PageParams) -> wire.Page:
    from costline.render.page import page

    async with open_chats.viewing(params, detailed=True, fresh=False) as view:
        return wire.Page(page(view.breakdown(), view.series(), params.nonce))


@request("budget")
async def _budget(open_chats: OpenChats, params: wire.BudgetParams) -> wire.Budgets:
    if params.typed is None:
        command = BudgetCommand(params.scope, params.cap)
    elif params.scope is None and params.cap is None:
        command = parse_budget_command(params.typed)
    else:
        raise UserError("give either typed, or a cap and a scope")
    if params.target is None and params.subscription is None:
        context = SessionContext(open_chats.services, None, cwd=open_chats.connection.workspace_folder)
        result = await run(run_budget_command(context, command))
    else:
        async with open_chats.viewing(params, detailed=False) as view:
            result = await run(run_budget_command(view.context, command))
    if command.change is not None:
        open_chats.push_all()
    return result


@request("gate")
async def _gate(open_chats: OpenChats, params: wire.GateParams) -> wire.Gate:
    async with open_chats.viewing(params, detailed=False) as view:
        context = view.context
        if context.chat:
            # Only an agent's own client asks. What it has spent must count in other processes' caps at once.
            context.chat.include_in_reports()
            await run(context.update())
            await run(context.save())
        return gate(context, params.command, params.notices)


@request("windows")
async def _windows(open_chats: OpenChats, params: wire.WindowsParams) -> None:
    now = int(time.time() * 1000)
    readings = [PlanReading(None, each.minutes, each.percent, each.resets_at, now) for each in params.windows]
    try:
        replace_plan_readings(open_chats.services, params.agent, params.file and real_path(params.file), readings)
    except OSError as error:
        raise UserError(
            f"the windows cannot be saved in {open_chats.services.shared_state.folder}: {error.strerror}"
        ) from None
    open_chats.push_all()


@request("settings")
async def _settings(open_chats: OpenChats, params: wire.SettingsParams) -> wire.ClientSettings:
    return wire.ClientSettings(open_chats.services.project_settings(params.cwd).settings.pi)


@request("sessions")
async def _sessions(open_chats: OpenChats, params: wire.ScopeParams) -> Sessions:
    return await run(sessions(open_chats.services, params))


@request("report")
async def _report(open_chats: OpenChats, params: wire.ReportParams) -> Report:
    return await run(report(open_chats.services, params))


@request("export")
async def _export(open_chats: OpenChats, params: wire.ScopeParams) -> Export:
    return await run(export(open_chats.services, params))


@request("prices")
async def _prices(open_chats: OpenChats, params: wire.PricesParams) -> Prices:
    return prices_view(open_chats.services.table, params.model)


@request("doctor")
async def _doctor(open_chats: OpenChats, params: wire.NoParams) -> Doctor:
    from costline.install import client_states

    return await run(doctor(open_chats.services, client_states()))


class Methods:
    """Registers the handlers with pygls, and gives each checked params, progress and a clean error."""

    def __init__(self, open_chats: OpenChats, change_monitor: ChangeMonitor) -> None:
        self._open_chats, self._change_monitor = open_chats, change_monitor
        self.running: set[asyncio.Task[Any]] = set()
        for name, handler in REQUESTS.items():
            open_chats.connection.server.feature(name)(self._adapted(handler))

    def _adapted(self, handler: Handler) -> Callable[[Any], Awaitable[object]]:
        async def adapted(params: Any) -> object:
            token = params.get("workDoneToken") if isinstance(params, dict) else None
            reporter.set(
                progress := Reporter(self._open_chats.connection, token if type(token) in (int, str) else None)
            )
            if task := asyncio.current_task():
                self.running.add(task)
                task.add_done_callback(self.running.discard)
            try:
                self._change_monitor.check_settings()
                return await handler(self._open_chats, msgspec.convert(params, handler.__annotations__["params"]))
            except (msgspec.ValidationError, UserError) as error:
                raise JsonRpcInvalidParams(str(error)) from None
            except JsonRpcException:
                raise
            except Exception as error:
                log.exception("A request failed")
                raise JsonRpcInternalError(f"{type(error).__name__}: {error}"[:300]) from None
            finally:
                progress.end()
                self._change_monitor.report_problems()

        return adapted
