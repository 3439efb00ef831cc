"""What training may use of `guard.proxy`: the real server, for trials that ask their questions as a client would."""

from guard.engine.worker import Engine
from guard.proxy.http.loopback import serving_on_loopback

__all__ = ["Engine", "serving_on_loopback"]
