"""The Lua scripts in integrations/argocd, run without Argo CD."""

import yaml
from lupa.lua51 import LuaRuntime

from tests.support import ROOT

ARGO = yaml.safe_load((ROOT / "integrations/argocd/argocd-cm.yaml").read_text())["data"]


def lua(script, resource):
    """As Argo CD runs it: Lua 5.1, with the resource as `obj`, and without the string library."""
    runtime = LuaRuntime()
    runtime.globals().obj = runtime.table_from(resource, recursive=True)
    runtime.execute("string = nil; getmetatable('').__index = nil; io = nil; math = nil")
    return runtime.execute(script)


def health(resource):
    verdict = lua(ARGO[f"resource.customizations.health.batchline.dev_{resource['kind']}"], resource)
    assert isinstance(verdict.message, str)
    return verdict.status
