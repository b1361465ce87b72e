"""Finding, checking, compiling and running models."""

import os

# Importing OpenVINO sends analytics unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
