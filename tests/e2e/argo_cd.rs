//! What Argo CD makes of the resources, with its scripts run in Lua.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;

use crate::conformance::{KINDS, Subject, supported};
use crate::support::*;

fn lua(value: &Value) -> String {
    match value {
        Value::Null => "nil".to_owned(),
        Value::String(text) => format!("\"{}\"", text.bytes().map(|byte| format!("\\{byte:03}")).collect::<String>()),
        Value::Array(items) => format!("{{{}}}", items.iter().map(lua).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => format!(
            "{{{}}}",
            fields
                .iter()
                .map(|(key, field)| format!("[{}]={}", lua(&json!(key)), lua(field)))
                .collect::<Vec<_>>()
                .join(",")
        ),
        other => other.to_string(),
    }
}

fn argo_setting(key: &str) -> Value {
    let text = std::fs::read_to_string(repository("gitops/argocd/argocd-cm.yaml")).unwrap();
    serde_saphyr::from_str::<Value>(&text).unwrap()["data"][key].take()
}

fn setting_for(purpose: &str, object: &Value) -> Value {
    argo_setting(&format!("resource.customizations.{purpose}.nomad-operator.dev_{}", object["kind"].as_str().unwrap()))
}

fn from_yaml(text: &Value) -> Value {
    serde_saphyr::from_str(text.as_str().unwrap()).unwrap()
}

/// Runs an action's script with what Argo CD gives it, on a server that is not on UTC. `then` prints of its `result`.
fn run(world: &World, script: &Value, object: &Value, then: &str) -> String {
    let program = format!(
        "local function date(format, time) return os.date(time and format:gsub('^!', '') or format, time) end
         local function require(name) return assert(({{os = {{time = os.time, date = date}}}})[name]) end
         local result = assert(load({}, 'action', 't', {{obj = {}, ipairs = ipairs, require = require}}))()
         {then}",
        lua(script),
        lua(object)
    );
    output(world.nomad.sandbox.command("lua").env("TZ", "EST5").arg(world.write("action.lua", program)))
}

/// The buttons that are not greyed out.
fn buttons(world: &World, object: &Value) -> String {
    let actions = from_yaml(&setting_for("actions", object));
    let printed =
        run(world, &actions["discovery.lua"], object, "for name, it in pairs(result) do print(name, it.disabled) end");
    let all: BTreeSet<(&str, &str)> = printed.lines().map(|line| line.split_once('\t').unwrap()).collect();
    let defined: BTreeSet<String> =
        items(&actions["definitions"]).iter().map(|it| it["name"].as_str().unwrap().into()).collect();
    assert!(all.iter().map(|it| it.0).eq(&defined), "{all:?} {defined:?}");
    all.iter().filter(|it| it.1 == "false").map(|it| it.0).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn press(world: &World, name: &str, enabled: &str) {
    let object = world.get("web");
    assert_eq!(buttons(world, &object), enabled);
    let definitions = items(&from_yaml(&setting_for("actions", &object))["definitions"]);
    let script = &definitions.iter().find(|it| it["name"] == name).unwrap()["action.lua"];
    let printed =
        run(world, script, &object, "for name, value in pairs(result.metadata.annotations) do print(name, value) end");
    let mut annotations = object["metadata"]["annotations"].clone();
    annotations.as_object_mut().unwrap().values_mut().for_each(|value| *value = Value::Null);
    printed
        .lines()
        .map(|line| line.split_once('\t').unwrap())
        .for_each(|(name, value)| annotations[name] = json!(value));
    world.patch("web", json!({"metadata": {"annotations": annotations}}));
}

#[test]
fn argo_cds_buttons_do_what_the_commands_do_and_its_link_has_a_target() {
    let world = World::new();
    let job = crate::restart::restartable(&world, 1).in_update("canary = 1");
    world.deploy(&job, json!({}));
    world.submit(&job.value("2"), json!({}));
    world.wait("web", "AwaitingPromotion");
    press(&world, "promote", "pause promote reconcile");
    world.wait("web", "Healthy");
    press(&world, "restart", "pause reconcile restart");
    world.wait_for("web", "the restart", |it| it["status"]["restart"]["phase"] == "Completed");

    world.set("web", json!({"onOutsideStop": "Hold"}));
    world.wait("web", "Healthy");
    press(&world, "pause", "pause reconcile restart");
    let paused = world.wait("web", "Suspended");
    let until: Timestamp =
        paused["metadata"]["annotations"]["nomad-operator.dev/paused-until"].as_str().unwrap().parse().unwrap();
    assert_eq!(until.duration_since(Timestamp::now()).as_hours(), 1);
    press(&world, "resume", "pause reconcile resume");
    world.wait("web", "Healthy");
    world.nomad.delete("job/web");
    world.wait("web", "StoppedOutside");
    press(&world, "retry", "pause reconcile retry");
    world.wait("web", "Healthy");
    world.reconcile("web");
    press(&world, "reconcile", "pause reconcile restart");
    let web = world
        .wait_for("web", "the request", |it| it["status"]["lastHandledReconcileAt"].as_str().unwrap().ends_with('Z'));
    assert_eq!(world.runs("starts"), 4);

    let link = &from_yaml(&argo_setting("resource.links"))[0];
    let path = link["url"].as_str().unwrap().trim_matches(['{', '}']).strip_prefix(".resource").unwrap();
    assert_contains(web.pointer(&path.replace('.', "/")).unwrap().as_str().unwrap(), "/ui/jobs/web@default");
    // A resource that nobody has seen has neither conditions nor annotations.
    for kind in
        KINDS.iter().map(|subject| subject.kind).chain(["NomadCluster", "NomadConnection", "NomadSnapshotSchedule"])
    {
        let unseen = json!({"kind": kind, "metadata": {"generation": 1}, "status": {"observedGeneration": -1}});
        assert_eq!(buttons(&world, &unseen), if kind == "NomadConnection" { "reconcile" } else { "pause reconcile" });
    }
    for (kind, reason, has_retry) in
        [("NomadNodeDrain", "NotOwned", true), ("NomadGossipKeyring", "Synced", true), ("NomadJob", "NotOwned", false)]
    {
        let conditions = json!([{"type": "Ready", "reason": reason}]);
        let status = json!({"observedGeneration": 1, "conditions": conditions});
        let shown = buttons(&world, &json!({"kind": kind, "metadata": {"generation": 1}, "status": status}));
        assert_eq!(shown.contains("retry"), has_retry, "{kind} {reason}");
    }
}

#[test]
fn argo_cd_judges_every_status_of_every_kind_rightly() {
    let mut world = World::managed(Options { acl: true, ..Options::default() });
    world.secret("token", json!({"token": world.nomad.token}));
    for Subject { kind, ready, specs, prepare, .. } in supported() {
        prepare(&mut world.nomad);
        let resource = &format!("{kind}/x");
        world.apply(kind, "x", specs(&world)[0].0.clone());
        world.wait(resource, ready);
        world.set(resource, json!({"suspend": true}));
        world.wait(resource, "Suspended");
        world.set(resource, json!({"connectionRef": {"name": "x", "namespace": "unwatched"}}));
        world.wait(resource, "ConnectionNotReady");
        world.annotate(resource, "nomad-operator.dev/paused-until", "never");
        world.wait(resource, "InvalidSpec");
    }
    for (address, wanted) in [(&*world.proxy.url, "Synced"), ("http://user@127.0.0.1", "InvalidSpec")] {
        world.apply("NomadConnection", "x", json!({"address": address, "tokenSecretRef": {"name": "token"}}));
        world.wait("NomadConnection/x", wanted);
    }

    let kinds: Vec<&str> = supported().map(|subject| subject.kind).chain(["NomadConnection"]).collect();
    let objects: Vec<Value> = kinds.iter().flat_map(|kind| world.history_of(&format!("{kind}/x"))).collect();
    let mut program = String::new();
    for object in &objects {
        let script = &setting_for("health", object);
        // As in Argo CD, the script sees `obj` and no library.
        program +=
            &format!("print(assert(load({}, 'health', 't', {{obj = {}}}))().status)\n", lua(script), lua(object));
    }
    let verdicts = output(world.nomad.sandbox.command("lua").arg(world.nomad.sandbox.write("argo.lua", program)));

    let mut seen = BTreeSet::new();
    for (object, verdict) in objects.iter().zip(verdicts.lines()) {
        let expected = match reason(object) {
            _ if object["status"]["observedGeneration"] != object["metadata"]["generation"] => "Progressing",
            "Healthy" | "Synced" | "Cordoned" => "Healthy",
            "Suspended" => "Suspended",
            "InvalidSpec" => "Degraded",
            _ => "Progressing",
        };
        assert_eq!(verdict, expected, "{}", object["status"]);
        seen.insert((object["kind"].to_string(), verdict));
    }
    assert_eq!(seen.len(), 4 * supported().count() + 3, "{seen:?}");
}
