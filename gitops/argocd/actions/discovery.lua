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
