# Written by `make generate`. Do not edit.
#
# A patch for Argo CD's own ConfigMap. Applying it instead would drop your other settings.
#   kubectl --namespace argocd patch configmap argocd-cm --type merge --patch-file gitops/argocd/argocd-cm.yaml
# The patch replaces resource.links. If you have links of your own, add them to that list first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.links: |
    - title: Nomad
      description: The job in Nomad's UI
      url: "{{.resource.status.url}}"
      if: resource.kind == "NomadJob" && resource.status?.url != nil
    - title: Nomad
      description: The cluster's UI
      url: "{{.resource.status.uiAddress}}"
      if: resource.kind == "NomadCluster" && resource.status?.uiAddress != nil
  resource.customizations.health.nomad-operator.dev_NomadACLAuthMethod: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadACLAuthMethod: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadACLPolicy: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadACLPolicy: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadACLRole: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadACLRole: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadACLToken: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadACLToken: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadCSIVolume: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadCSIVolume: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadCluster: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadCluster: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadConnection: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadConnection: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
  resource.customizations.health.nomad-operator.dev_NomadGossipKeyring: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadGossipKeyring: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadHostVolume: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadHostVolume: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadJob: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadJob: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
      - name: promote
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/promote"] = obj.status.revision
          return obj
      - name: restart
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/restart"] = now
          return obj
  resource.customizations.health.nomad-operator.dev_NomadNamespace: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadNamespace: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadNodeDrain: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadNodeDrain: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadNodeMeta: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadNodeMeta: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadNodePool: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadNodePool: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadSnapshotSchedule: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadSnapshotSchedule: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_NomadVariable: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_NomadVariable: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
  resource.customizations.health.nomad-operator.dev_SchedulerConfig: |
    -- Argo CD's health check for every kind of nomad-operator.dev. It uses no Lua library.
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local by_type = {}
    for i = 1, #conditions do
      by_type[conditions[i].type] = conditions[i]
    end

    local function holds(name)
      return by_type[name] ~= nil and by_type[name].status == "True"
    end

    local function health(state, condition)
      return { status = state, message = (condition.reason or condition.type) .. ": " .. (condition.message or "") }
    end

    local ready = by_type.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for nomad-operator to see the latest change" }
    elseif holds("Stalled") then
      return health("Degraded", by_type.Stalled)
    elseif holds("Reconciling") then
      return health("Progressing", by_type.Reconciling)
    elseif obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Being deleted" }
    elseif ready.reason == "Drifted" then
      return health("Degraded", ready)
    elseif ready.reason == "Suspended" then
      return health("Suspended", ready)
    elseif holds("Ready") then
      return health("Healthy", ready)
    elseif ready.reason == "DryRun" then
      return health("Suspended", ready)
    end
    return health("Progressing", ready)
  resource.customizations.actions.nomad-operator.dev_SchedulerConfig: |
    discovery.lua: |
      -- Says which buttons a resource has. One that would do nothing is greyed out.
      local status = obj.status or {}
      local reason, has_failed_run
      for _, condition in ipairs(status.conditions or {}) do
        reason = condition.type == "Ready" and condition.reason or reason
        has_failed_run = has_failed_run or condition.type == "LastRunFailed"
      end

      local function is_one_of(reasons)
        for _, known in ipairs(reasons) do
          if reason == known then
            return true
          end
        end
        return false
      end

      local function button(name, icon, is_useful)
        return { displayName = name, iconClass = "fa fa-fw fa-" .. icon, disabled = not is_useful }
      end

      local actions = { reconcile = button("Reconcile", "sync", true) }
      if obj.kind == "NomadConnection" then
        return actions
      end
      local spec = obj.spec or {}
      -- A status of an earlier spec would have the wrong revision promoted.
      local may_act = status.observedGeneration == obj.metadata.generation and not spec.suspend and not spec.dryRun
      local can_retry = has_failed_run
        or obj.kind == "NomadCluster" and reason == "Timeout"
        or obj.kind == "NomadNodeDrain" and reason == "NotOwned"
        or obj.kind == "NomadGossipKeyring" and reason == "Synced"
        or spec.rerunPolicy == "OnRetry" and reason == "DependencyNotReady"
        or is_one_of({ "DeploymentFailed", "RolledBack", "JobFailed", "OutcomeUnknown", "Completed" })
        or is_one_of({ "StoppedOutside", "TargetChanged", "Contested", "Drifted", "VolumeLost", "Scheduled", "SnapshotFailed" })
      local can_rotate = obj.kind == "NomadACLToken" and reason == "Synced"
      local labels = { Completed = "Run again", VolumeLost = "Make an empty volume", Scheduled = "Take a snapshot" }
      actions.retry = button(can_rotate and "Rotate" or labels[reason or ""] or "Retry", "redo", may_act and (can_retry or can_rotate))
      actions.pause = button("Pause for 2 hours", "pause", true)
      actions.resume = button("Resume", "play", (obj.metadata.annotations or {})["nomad-operator.dev/paused-until"] ~= nil)
      if obj.kind == "NomadJob" then
        local can_restart = (status.type == "service" or status.type == "system")
          and is_one_of({ "Healthy", "Degraded", "RestartFailed", "RolledBack", "Drifted" })
        actions.promote = button("Promote", "forward", may_act and reason == "AwaitingPromotion")
        actions.restart = button("Restart", "recycle", may_act and can_restart)
      end
      return actions
    definitions:
      - name: reconcile
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          return obj
      - name: retry
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/retry"] = now
          return obj
      - name: pause
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          -- Given a time, Argo CD's os.date ignores the "!" that asks for UTC, so this spells out the offset.
          annotations["nomad-operator.dev/paused-until"] = os.date("%Y-%m-%dT%H:%M:%S%z", os.time() + 2 * 3600)
          return obj
      - name: resume
        action.lua: |
          local os = require("os")
          local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
          obj.metadata.annotations = obj.metadata.annotations or {}
          local annotations = obj.metadata.annotations
          annotations["reconcile.fluxcd.io/requestedAt"] = now
          annotations["nomad-operator.dev/paused-until"] = nil
          return obj
