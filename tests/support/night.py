"""What a run of examples/night gives, wherever it ran."""

from tests.support import ROOT

FILE = ROOT / "examples/night/night.yaml"
DATE = "2026-12-31"
CLOSED = "2026-12 is closed. Nights: 1. Premiums: 107628."
