//! When Nomad refuses a job, the status says why, and does not call it an outage.

use crate::support::proxy::Action;
use crate::support::*;

fn meshed(id: &str, service: &str) -> Job {
    Job::idle(id)
        .in_group("network {\nmode = \"bridge\"\nport \"http\" {}\n}")
        .in_group(&format!("service {{\nname = \"api\"\nport = \"http\"\n{service}\n}}"))
}

#[test]
fn a_refusal_by_a_mutator_or_by_consul_names_its_cause() {
    let (world, consul) = World::with_identities();
    let check = "check {\ntype = \"http\"\npath = \"/\"\nexpose = true\ninterval = \"9s\"\ntimeout = \"1s\"\n}";
    world.submit(&meshed("exposed", &format!("connect {{\nsidecar_service {{}}\n}}\n{check}")), json!({}));
    world.wait_saying("exposed", "InvalidSpec", "unable to determine local service port");

    consul.set_rule(|_| Action::Reply(500, "text/plain", "service \"db\" has protocol \"tcp\""));
    let ingress =
        "ingress {\nlistener {\nport = 80\nprotocol = \"http\"\nservice {\nname = \"db\"\nhosts = [\"db\"]\n}\n}\n}";
    world.submit(&meshed("gateway", &format!("connect {{\ngateway {{\n{ingress}\n}}\n}}")), json!({}));
    world.wait_saying("gateway", "InvalidSpec", "has protocol \"tcp\"");
    consul.set_rule(|_| Action::Reply(200, "application/json", "true"));
    world.wait("gateway", "Healthy");
    assert!(!world.everything_said().contains("NomadUnavailable"));
}

#[test]
fn a_denial_names_the_namespace_and_the_capability() {
    let policy = r#"
        namespace "apps" {
          capabilities = ["submit-job", "read-job", "list-jobs"]
          variables { path "nomad-operator/*" { capabilities = ["read", "write", "destroy", "list"] } }
        }
        namespace "readable" {
          capabilities = ["read-job", "list-jobs"]
          variables { path "nomad-operator/*" { capabilities = ["read", "write", "destroy", "list"] } }
        }"#;
    let world = World::with(Options { acl: true, ..SERVER_ONLY }, |nomad, command| {
        ["apps", "readable"]
            .iter()
            .for_each(|name| drop(nomad.post(&format!("namespace/{name}"), json!({"Name": name}))));
        command.env("NOMAD_TOKEN", token_for(nomad, policy)["SecretID"].as_str().unwrap());
    });
    let volume = |more: &str| format!("volume \"v\" {{\nsource = \"data\"\n{more}\n}}");
    let csi = "type = \"csi\"\naccess_mode = \"single-node-writer\"\nattachment_mode = \"file-system\"";
    for (job, namespace, needs) in [
        (
            Job::idle("host").in_group(&volume("type = \"host\"")),
            "apps",
            "mount-readwrite capability on host_volume \"data\"",
        ),
        (Job::idle("csi").in_group(&volume(csi)), "apps", "csi-mount-volume"),
        (Job::idle("plugin").in_task("csi_plugin {\nid = \"p\"\ntype = \"node\"\n}"), "apps", "csi-register-plugin"),
        (Job::idle("submit").in_group(&volume("type = \"host\"")), "readable", "submit-job"),
    ] {
        world.submit(&job, json!({"nomadNamespace": namespace}));
        let denied = world.wait_saying(&job.id, "PermissionDenied", needs);
        assert_contains(message(&denied), &format!("Nomad namespace {namespace:?}"));
        assert_eq!(message(&denied).contains("submit-job"), needs == "submit-job", "{}", message(&denied));
    }

    world.nomad.edit_scheduler(|config| config["RejectJobRegistration"] = json!(true));
    world.submit(&Job::idle("web"), json!({"nomadNamespace": "apps"}));
    world.wait_saying("web", "PermissionDenied", "RejectJobRegistration");
    world.nomad.edit_scheduler(|config| config["RejectJobRegistration"] = json!(false));
    world.wait("web", "Healthy");
}
