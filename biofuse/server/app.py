"""The application: its routes, its page, and what every request passes through."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from biofuse.errors import BiofuseError
from biofuse.gallery import Gallery
from biofuse.server.exchanges import Exchanges
from biofuse.server.guard import Guard, Limits
from biofuse.server.jobs import DuplicatesJob
from biofuse.server.logs import Logged
from biofuse.server.metrics import Measured, Metrics
from biofuse.server.page_files import add_page
from biofuse.server.refusals import explained
from biofuse.server.routes import router
from biofuse.server.uploads import BodyLimit


def create_app(gallery: Gallery, limits: Limits, stopping: Callable[[], bool] = bool) -> FastAPI:
    app = FastAPIOffline(
        title="biofuse",
        version=version("biofuse-id"),
        redoc_url=None,
        # Swagger UI would otherwise send the API's address to an outside validator.
        swagger_ui_parameters={"validatorUrl": None},
        # Where OpenTelemetry is set up, FastAPI would send it each URL, and ours hold names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.gallery, app.state.limits = gallery, limits
    app.state.exchanges, app.state.metrics = Exchanges(), Metrics(gallery)
    app.state.duplicates = DuplicatesJob(gallery, stopping)
    app.include_router(router)
    add_page(app)
    app.add_exception_handler(BiofuseError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    app.add_middleware(BodyLimit, limits.upload_bytes)
    app.add_middleware(Guard, gallery, limits)
    if limits.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=limits.origins,
            allow_methods=["*"],
            allow_headers=["Authorization", "Content-Type"],
            expose_headers=["Content-Disposition", "Retry-After", "X-Biofuse-Mark", "X-Request-ID"],
        )
    app.add_middleware(Measured, app.state.metrics)
    app.add_middleware(Logged)
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return app


async def _explain(request: Request, error: Exception) -> Response:
    return explained(error, with_names=request.state.caller.may("enroll"))
