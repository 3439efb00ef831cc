"""What training may use to declare its options. Importing it loads no torch."""

from guard.engine.settings import ModelSettings
from guard.evidence.settings import EvidenceSettings
from guard.settings import Option, Positive, ServiceKey, with_options

__all__ = ["EvidenceSettings", "ModelSettings", "Option", "Positive", "ServiceKey", "with_options"]
