"""Real models, fetched on first use. Nothing else in `make test` leaves loopback."""

import pytest
from huggingface_hub.errors import BadRequestError, HTTPError, OfflineModeIsEnabled

from guard.engine.download import locate, whole_copy
from guard.errors import UserError

REFUSED = "the hub refused"
# By model, what the hub's client said. Each is asked for once.
refusals = {}


def first_available(*models):
    """The name of the first that is on disk or can be put there. Skips the test if the hub refuses them all."""
    for model in models:
        if model not in refusals and (whole_copy(model) or _download(model)):
            return model
    pytest.skip(f"{REFUSED} {' and '.join(models)}")


def _download(model):
    try:
        return locate(model, lambda _: None)
    except Exception as error:
        cause = error.__cause__ if isinstance(error, UserError) else error
        from_hub = isinstance(cause, HTTPError | OfflineModeIsEnabled)
        if not from_hub or isinstance(cause, BadRequestError):
            raise
        refusals[model] = str(cause).strip().partition("\n")[0]
        return None


def pytest_sessionfinish(session):
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["refusals"] = refusals


def pytest_testnodedown(node):
    refusals.update(getattr(node, "workeroutput", {}).get("refusals", {}))


def pytest_terminal_summary(terminalreporter):
    if not refusals:
        return
    terminalreporter.section("models that the hub refused", yellow=True)
    for model, reason in refusals.items():
        terminalreporter.line(f"{model}: {reason}")
    skipped = [report.nodeid for report in terminalreporter.stats.get("skipped", []) if REFUSED in report.longrepr[2]]
    terminalreporter.line("\n  ".join([f"Tests skipped for want of them: {len(skipped)}", *skipped]))
