"""The web application: its routes, its guards, and what it says when something is wrong."""

from importlib import resources

from flask import Flask, Response, g, jsonify, make_response, request, send_file
from werkzeug.exceptions import HTTPException, SecurityError

from gaspath.domain.errors import GaspathError, InputError
from gaspath.live.serving.fleet import LiveFleet
from gaspath.web import edits, inbox, performance, unit
from gaspath.web.access import Access
from gaspath.web.pages import page

MOST_POSTED_BYTES = 65_536  # the longest note, in any script and percent-encoded, with room to spare
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(fleet: LiveFleet, access: Access) -> Flask:
    app = Flask("gaspath.web", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MOST_POSTED_BYTES
    for module in (inbox, unit, edits, performance):
        app.register_blueprint(module.routes)

    @app.before_request
    def admit() -> None:
        g.fleet, g.user = fleet, access.admit(request)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.get("/plotly.js")
    def plotly() -> Response:
        return send_file(str(resources.files("plotly") / "package_data" / "plotly.min.js"), "text/javascript")

    app.register_error_handler(SecurityError, _unknown_host)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(GaspathError, lambda e: _trouble(str(e), 400 if isinstance(e, InputError) else 503))
    app.register_error_handler(OSError, lambda e: _trouble(f"{e.filename or 'A file'}: {e.strerror or e}.", 503))
    return app


def _unknown_host(_: SecurityError) -> Response:
    text = "gaspath does not answer to this host name. If it is yours, start the server with --allow-host NAME.\n"
    return Response(text, 400, mimetype="text/plain")


def _refusal(error: HTTPException) -> Response:
    response = _trouble(error.description or error.name, error.code or 500)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _trouble(message: str, status: int) -> Response:
    if request.accept_mimetypes.best == "application/json":
        return make_response(jsonify(error=message), status)
    return make_response(page("trouble.html", message=message), status)
