"""YAML that PyYAML alone would misread, and what kubectl makes of it."""

DOCUMENT = """\
apiVersion: example.com/v1
kind: Example
metadata: {name: example}
spec:
  words: [y, N, yEs, on, OFF, ~, =, "on", !!str 12]
  times: [12:30, 2026-12-31, 2026-12-31T01:02:03Z]
  integers: [01234, 0o17, 08, 0x1F, -0b11, 1_000, +1, _1, 0x]
  floats: [1e3, 1.0, 1.10, .5, 1., 1.2.3, 1e999]
  keys: {1: a, yes: b, 1.50: c, twice: 1, twice: 2}
  tab:\tafter
  base: &base {a: 1, b: 1}
  merged: {a: 0, <<: *base, b: 2}
  again: [&base 1, *base]
"""

SPEC = {
    "words": [True, False, "yEs", True, False, None, "=", "on", "12"],
    "times": ["12:30", "2026-12-31", "2026-12-31T01:02:03Z"],
    "integers": [668, 15, 8, 31, -3, 1000, 1, "_1", "0x"],
    "floats": [1000, 1, 1.1, 0.5, 1, "1.2.3", "1e999"],
    "keys": {"1": "a", "true": "b", "1.5": "c", "twice": 2},
    "tab": "after",
    "base": {"a": 1, "b": 1},
    "merged": {"a": 1, "b": 2},
    "again": [1, 1],
}
