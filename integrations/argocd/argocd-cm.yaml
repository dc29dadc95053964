# Health checks and actions for Batchline's kinds. Merge it into Argo CD's settings:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
data:
  resource.customizations.health.batchline.dev_BatchJob: &run-health |
    local status = obj.status or {}
    if status.phase == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and condition.type == "Ready" then
        return {status = "Healthy", message = "Completed with end code " .. status.endCode}
      elseif condition.status == "True" and condition.type == "Stalled" then
        return {status = "Degraded", message = condition.reason .. ": " .. condition.message}
      end
    end
    return {status = "Progressing", message = status.message or status.phase}
  resource.customizations.health.batchline.dev_BatchChain: *run-health
  resource.customizations.health.batchline.dev_BatchSchedule: |
    local status = obj.status or {}
    local last = status.lastRun or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    elseif status.reason ~= nil and status.reason ~= "Awaiting" then
      return {status = "Degraded", message = status.message}
    elseif last.phase == "Failed" or last.phase == "Stopped" then
      return {status = "Degraded", message = last.name .. " is " .. last.phase .. ". " .. (last.message or "")}
    elseif (status.failed or 0) > 0 then
      return {status = "Degraded", message = "Failed dates: " .. status.failed .. ". Complete or abandon each."}
    elseif obj.spec.suspend then
      return {status = "Suspended", message = "It is suspended"}
    elseif status.reason == "Awaiting" then
      return {status = "Healthy", message = status.message}
    end
    return {status = "Healthy", message = status.nextTime and ("Next at " .. status.nextTime) or "It runs on demand"}
  resource.customizations.health.batchline.dev_BatchQueue: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local message = status.running .. " running, " .. status.waiting .. " waiting"
    return {status = obj.spec.hold and "Suspended" or "Healthy", message = message}
  resource.customizations.health.batchline.dev_BatchPool: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and condition.type == "Stalled" then
        return {status = "Degraded", message = condition.reason .. ": " .. condition.message}
      end
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and condition.type == "Ready" then
        local runners = (status.busy or 0) .. " busy, " .. (status.idle or 0) .. " idle, "
        return {status = "Healthy", message = runners .. (status.waiting or 0) .. " waiting"}
      end
    end
    return {status = "Progressing", message = status.message or "Its runners are starting"}
  resource.customizations.actions.batchline.dev_BatchJob: &run-actions |
    discovery.lua: |
      local phase = (obj.status or {}).phase or "Pending"
      local active = phase == "Pending" or phase == "Running"
      return {
        ["stop"] = {disabled = not active},
        ["force-stop"] = {disabled = not (active or phase == "Stopping")},
        ["restart"] = {disabled = not (phase == "Stopped" or phase == "Failed")},
      }
    definitions:
      - name: stop
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["batchline.dev/stop"] = "true"
          return obj
      - name: force-stop
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["batchline.dev/stop"] = "force"
          return obj
      - name: restart
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["batchline.dev/restart"] = "argocd-" .. obj.metadata.resourceVersion
          return obj
  resource.customizations.actions.batchline.dev_BatchChain: *run-actions
