"""What each request does."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import UNSET
from pygls.exceptions import JsonRpcException, JsonRpcInternalError, JsonRpcInvalidParams

from costline.engine.account import report_readings
from costline.engine.budget import set_cap
from costline.engine.survey import real
from costline.model.errors import UserError
from costline.model.facts import Reading
from costline.rpc.connection import log
from costline.rpc.hub import Hub
from costline.rpc.jobs import Reporter, reporter, run
from costline.rpc.upkeep import Upkeep
from costline.views import requests as wire
from costline.views.doctor import Doctor, doctor
from costline.views.draw.frame import Frame
from costline.views.draw.render import render
from costline.views.export import Export, export
from costline.views.gate import budgets_view, gate
from costline.views.listings import Report, Sessions, report, sessions
from costline.views.prices import Prices, prices_view
from costline.views.status import status
from costline.views.wire import Breakdown, Status, Trends

Handler = Callable[[Hub, Any], Awaitable[object]]

# By method name. A handler's annotations are the method's params and result, here and in the JSON Schema.
REQUESTS: dict[str, Handler] = {}
NOTIFICATIONS = {"costline/status": Status, "costline/breakdown": Breakdown, "costline/trends": Trends}


def request(name: str) -> Callable[[Handler], Handler]:
    return lambda handler: REQUESTS.setdefault(f"costline/{name}", handler)


@request("subscribe")
async def _subscribe(hub: Hub, params: wire.SubscribeParams) -> wire.Subscribed:
    notify = hub.connection.notify
    subscription = await hub.subscribe(
        params.target, params.topics, lambda topic, body: notify(f"costline/{topic}", body)
    )
    if task := asyncio.current_task():
        # pygls sends the reply from the task's first callback.
        task.add_done_callback(lambda done: (hub.unsubscribe if done.cancelled() else hub.open)(subscription))
    return wire.Subscribed(subscription.number)


@request("unsubscribe")
async def _unsubscribe(hub: Hub, params: wire.Subscribed) -> None:
    hub.unsubscribe(hub.subscription(params.subscription))


@request("status")
async def _status(hub: Hub, params: wire.ChatParams) -> Status:
    async with hub.viewing(params, detailed=False) as view:
        return status(view.focus)


@request("cost")
async def _cost(hub: Hub, params: wire.ChatParams) -> Breakdown:
    async with hub.viewing(params, detailed=True) as view:
        return view.cost()


@request("trends")
async def _trends(hub: Hub, params: wire.ChatParams) -> Trends:
    async with hub.viewing(params, detailed=True) as view:
        return view.trends()


@request("hint")
async def _hint(hub: Hub, params: wire.HintParams) -> None:
    named = wire.ChatParams(subscription=params.subscription)
    async with hub.viewing(named, detailed=bool(params.tip is not UNSET), fresh=params.tip is not UNSET) as view:
        focus = view.focus
        if params.context_window is not UNSET:
            fill = focus.fill()
            model = params.model or (fill.model if fill else None)
            if params.context_window is None:
                focus.windows.pop(model, None)
            else:
                focus.windows[model] = params.context_window
        if params.effort is not UNSET:
            focus.effort = params.effort
        if params.tip is not UNSET:
            focus.hint_tip(params.tip)
        view.invalidate()
    hub.push(hub.subscription(params.subscription))


@request("render")
async def _render(hub: Hub, params: wire.RenderParams) -> Frame:
    async with hub.viewing(params, detailed=True, fresh=False) as view:
        return render(params, view.series(), view.breakdown, view.title)


@request("page")
async def _page(hub: Hub, params: wire.PageParams) -> wire.Page:
    from costline.views.page import page

    async with hub.viewing(params, detailed=True, fresh=False) as view:
        return wire.Page(page(view.breakdown(), view.series(), params.nonce))


@request("budget")
async def _budget(hub: Hub, params: wire.BudgetParams) -> wire.Budgets:
    async with hub.viewing(params, detailed=False) as view:
        focus = view.focus
        if params.cap is not None:
            set_cap(hub.engine, params.scope, focus.chat.names if focus.chat else [], params.cap)
            await run(focus.prepare())
            hub.push_all()
        return budgets_view(focus)


@request("gate")
async def _gate(hub: Hub, params: wire.GateParams) -> wire.Gate:
    async with hub.viewing(params, detailed=False) as view:
        return gate(view.focus, params.command, params.notices)


@request("windows")
async def _windows(hub: Hub, params: wire.WindowsParams) -> None:
    now = int(time.time() * 1000)
    readings = [Reading(None, each.minutes, each.percent, each.resets_at, now) for each in params.windows]
    try:
        report_readings(hub.engine, params.agent, params.file and real(params.file), readings)
    except OSError as error:
        raise UserError(f"the windows cannot be saved in {hub.engine.board.folder}: {error.strerror}") from None
    hub.push_all()


@request("settings")
async def _settings(hub: Hub, params: wire.SettingsParams) -> wire.ClientSettings:
    return wire.ClientSettings(hub.engine.settings(params.cwd).pi)


@request("sessions")
async def _sessions(hub: Hub, params: wire.ScopeParams) -> Sessions:
    return await run(sessions(hub.engine, params))


@request("report")
async def _report(hub: Hub, params: wire.ReportParams) -> Report:
    return await run(report(hub.engine, params))


@request("export")
async def _export(hub: Hub, params: wire.ScopeParams) -> Export:
    return await run(export(hub.engine, params))


@request("prices")
async def _prices(hub: Hub, params: wire.PricesParams) -> Prices:
    return prices_view(hub.engine.table, params.model)


@request("doctor")
async def _doctor(hub: Hub, params: wire.NoParams) -> Doctor:
    from costline.install import client_states

    return await run(doctor(hub.engine, client_states()))


class Methods:
    """Registers the handlers with pygls, and gives each checked params, progress and a clean error."""

    def __init__(self, hub: Hub, upkeep: Upkeep) -> None:
        self._hub, self._upkeep = hub, upkeep
        self.running: set[asyncio.Task[Any]] = set()
        for name, handler in REQUESTS.items():
            hub.connection.server.feature(name)(self._adapted(handler))

    def _adapted(self, handler: Handler) -> Callable[[Any], Awaitable[object]]:
        async def adapted(params: Any) -> object:
            token = params.get("workDoneToken") if isinstance(params, dict) else None
            reporter.set(progress := Reporter(self._hub.connection, token if type(token) in (int, str) else None))
            if task := asyncio.current_task():
                self.running.add(task)
                task.add_done_callback(self.running.discard)
            try:
                self._upkeep.check_settings()
                return await handler(self._hub, msgspec.convert(params, handler.__annotations__["params"]))
            except (msgspec.ValidationError, UserError) as error:
                raise JsonRpcInvalidParams(str(error)) from None
            except JsonRpcException:
                raise
            except Exception as error:
                log.exception("A request failed")
                raise JsonRpcInternalError(f"{type(error).__name__}: {error}"[:300]) from None
            finally:
                progress.end()
                self._upkeep.report_problems()

        return adapted
