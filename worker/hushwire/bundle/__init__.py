"""The bundle format: its manifest, and one module for each kind of part."""

import os

# ONNX Runtime would report its use to its makers. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
