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
