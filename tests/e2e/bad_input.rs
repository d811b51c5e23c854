//! Bad input is named, leaves the running job alone, and is recovered from.

use crate::support::*;

/// Includes scenario 22.
#[test]
fn each_mistake_is_named_and_the_running_job_is_untouched() {
    let world = World::new();
    let web = || Job::service("web");
    world.deploy(&web(), json!({}));
    let before = world.footprint("web");
    let json_with = |edit: fn(&mut Value)| {
        let mut job = world.job("web");
        edit(&mut job);
        json!({"jobspec": job.to_string()})
    };
    let hcl = |job: Job| json!({"jobspec": job.hcl()});
    let deep = (0..200).fold("1".to_owned(), |inner, _| format!("[{inner}]"));
    for (spec, expected) in [
        (json!({"jobspec": "job \"web\" {\n\n  type = = 1\n}"}), "input.hcl:3,10"),
        (hcl(web().with_variable()), "No value for variable v"),
        (
            json!({"jobspec": web().with_variable().hcl(), "variables": {"v": "1", "imgae": "x"}}),
            "does not declare: imgae",
        ),
        (
            json_with(|job| job["TaskGroups"][0]["Tasks"][0]["Resorces"] = json!({"CPU": 5})),
            "\"Resorces\" in Job.TaskGroups[0].Tasks[0]",
        ),
        (json_with(|job| job["TaskGroups"][0]["Cuont"] = json!(0)), "\"Cuont\""),
        (json_with(|job| job["TaskGroups"][0]["Volumes"] = json!({"v": {"Sauce": "x"}})), "\"Sauce\""),
        (json_with(|job| job["TaskGroups"][0]["count"] = json!(2)), "Count twice"),
        (json_with(|job| job["TaskGroups"][0]["Tasks"][0]["KillTimeout"] = json!("5s")), "KillTimeout"),
        (json_with(|job| job["TaskGroups"] = json!([7, "x"])), "TaskGroups"),
        (json_with(|job| job["Stop"] = json!(true)), "spec.stopped"),
        (json!({"jobspec": "{\n\"ID\": \"web\",\n}"}), "line 3"),
        (hcl(web().in_job("region = \"mars\"")), "\"mars\" and the connection for \"global\""),
        (json!({"jobspec": web().in_job("namespace = \"a\"").hcl(), "nomadNamespace": "b"}), "remove one"),
        (hcl(web().in_job("namespace = \"*\"")), "not a valid name"),
        (hcl(web().kind("system")), "cannot change a job's type"),
        (hcl(web().in_update("canary = -1")), "Canary"),
        (hcl(Job::service("web/plan")), "ends like one of Nomad's job routes"),
        (hcl(web().expression(&deep)), "100 levels"),
        (hcl(web().top(&format!("# {}", "x".repeat(1 << 20)))), "1 MiB"),
    ] {
        world.assert_no_writes(|| {
            world.apply("NomadJob", "web", spec);
            assert_contains(message(&world.wait("web", "InvalidSpec")), expected);
        });
    }
    world.deploy(&web(), json!({}));
    assert_eq!(world.footprint("web"), before);
}

#[test]
fn a_spec_too_deep_to_read_holds_up_no_other_resource() {
    let mut world = World::new();
    let deep = format!("{}1{}", "{\"a\":".repeat(300), "}".repeat(300));
    let manifest = format!(
        r#"{{"apiVersion":"nomad-operator.dev/v1alpha1","kind":"NomadJob","metadata":{{"name":"deep"}},"spec":{{"jobspec":"x","variables":{deep}}}}}"#
    );
    output(world.kubectl().args(["create", "-f"]).arg(world.nomad.sandbox.write("deep.json", manifest)));
    world.operator.restart();
    world.deploy(&Job::idle("web"), json!({}));
    wait_until("the limit to be named", || {
        output(world.kubectl().args(["get", "nomadjob", "deep", "-owide"])).contains("100 levels")
    });
}

#[test]
fn a_missing_source_or_nomad_namespace_is_named_and_waited_for() {
    let world = World::new();
    world.apply(
        "NomadJob",
        "web",
        json!({"jobspecFrom": {"secretKeyRef": {"name": "spec", "key": "hcl"}}, "nomadNamespace": "later"}),
    );
    world.wait_saying("web", "SourceNotFound", "/spec does not exist");
    world.secret("spec", json!({"other": "x"}));
    world.wait_saying("web", "SourceNotFound", "no key \"hcl\"");
    world.secret("spec", json!({"hcl": Job::idle("web").hcl()}));
    let stalled = world.wait_saying("web", "InvalidSpec", "Nomad namespace \"later\" does not exist");
    assert_eq!((world.claims(), &stalled["metadata"]["finalizers"]), (vec![], &Value::Null));
    world.nomad.post("namespace/later", json!({"Name": "later"}));
    world.wait("web", "Healthy");
}

#[test]
fn a_job_with_hundreds_of_groups_has_a_small_status() {
    let world = World::new();
    let groups = |value: u8| {
        let task = format!("task \"t\" {{\ndriver = \"raw_exec\"\nenv {{\nV = {value}\n}}\n}}");
        let groups: String =
            (0..400).map(|n| format!("group \"{}-{n}\" {{\ncount = 0\n{task}\n}}\n", "long".repeat(20))).collect();
        format!("job \"big\" {{\n{groups}}}")
    };
    world.apply("NomadJob", "big", json!({"jobspec": groups(1)}));
    world.wait("big", "Healthy");
    world.apply("NomadJob", "big", json!({"jobspec": groups(2), "dryRun": true}));
    let status = &world.wait("big", "DryRun")["status"];
    assert!(status.to_string().len() < 16 << 10 && status["plan"]["changes"][0].is_string(), "{status}");
}

#[test]
fn what_came_from_a_secret_is_shown_nowhere() {
    const MARKER: &str = "s3cr3tmarker";
    let world = World::new();
    let from_secret = || json!({"variablesFrom": [{"secretRef": {"name": "values"}}]});
    let web = || Job::service("web").with_variable();
    world.secret("values", json!({"v": format!("{MARKER}-one")}));
    world.deploy(&web(), from_secret());
    world.secret("values", json!({"v": format!("{MARKER}-two")}));
    world.wait_event("Submitted", "Env[V]");
    world.nomad.edit_job("web", |job| job["TaskGroups"][0]["Tasks"][0]["Env"]["V"] = json!("x"));
    world.wait_event("DriftCorrected", "Env[V]");
    let version = world.job("web")["Version"].clone();
    let submission = world.nomad.get(&format!("job/web/submission?version={version}"));

    for (job, wanted) in [
        (web().in_task("kill_timeout = var.v"), "InvalidSpec"),
        (web().in_task("kill_timeout = upper(var.v)"), "InvalidSpec"),
        (web().in_task("template {\ndata = \"x\"\ndestination = \"x\"\nchange_mode = var.v\n}"), "InvalidSpec"),
        (web().in_job("node_pool = var.v"), "InvalidSpec"),
        (web().in_job("region = var.v"), "InvalidSpec"),
        (
            web()
                .in_job("meta = { (var.v) = 1 }")
                .in_group("constraint {\nattribute = \"${meta.x}\"\nvalue = var.v\n}"),
            "PlacementBlocked",
        ),
    ] {
        world.submit(&job, from_secret());
        world.wait("web", wanted);
    }
    let broken = Job::service("broken").with_variable().hcl().replace("\"/bin/sh\"", "var.v");
    world.apply("NomadJob", "broken", json!({"jobspec": broken, "variablesFrom": from_secret()["variablesFrom"]}));
    world.wait_saying("broken", "DeploymentFailed", "Driver Failure");

    let whole = json!({"jobspecFrom": {"secretKeyRef": {"name": "spec", "key": "k"}}});
    for (jobspec, wanted, part) in [
        (Job::idle("web").in_job(&format!("{MARKER} = 1")).hcl(), "InvalidSpec", "input.hcl:3"),
        (format!(r#"{{"ID": "web", "{MARKER}": 1}}"#), "InvalidSpec", "does not know"),
        (Job::idle("web").value(MARKER).hcl(), "Conflict", "NomadJob/web"),
        (Job::idle("own").value(MARKER).hcl(), "Healthy", ""),
    ] {
        world.secret("spec", json!({"k": jobspec}));
        world.apply("NomadJob", "rival", whole.clone());
        world.wait_saying("rival", wanted, part);
    }

    let claims: Vec<Value> = world
        .claims()
        .iter()
        .map(|claim| world.nomad.get(&format!("var/{}", claim["Path"].as_str().unwrap())))
        .collect();
    let submissions = [submission, world.nomad.get("job/own/submission?version=0")];
    let (log, metrics) = (world.operator.process.log(), world.operator.fetch("/metrics").unwrap());
    let shown = json!([world.history(), world.events(), log, metrics, claims, submissions]).to_string().to_lowercase();
    assert_contains(&shown, "[redacted]");
    if let Some(at) = shown.find(MARKER) {
        panic!("the marker shows: {}", &shown[at.saturating_sub(300)..at + 50]);
    }
}

/// The plan passes and the register does not, so each attempt writes the claim and takes it back.
#[test]
fn a_refused_register_is_not_tried_again_for_each_wake_up() {
    let world = World::with(Options { acl: true, ..Options::default() }, |nomad, command| {
        command.env(
            "NOMAD_TOKEN",
            token_for(nomad, &documented_hcl("reference/connections").replace("apps", "default"))["SecretID"]
                .as_str()
                .unwrap(),
        );
        command.arg("--resync-interval=10ms");
    });
    world.nomad.edit_scheduler(|config| config["RejectJobRegistration"] = json!(true));
    world.submit(&Job::idle("web"), json!({}));
    world.wait("web", "PermissionDenied");
    let passes = || world.operator.metric("reconciles_total", &[]);
    wait_until("100 passes", || passes() > 100.0);
    assert!(world.registers() < 20, "{}", world.registers());
    world.nomad.edit_scheduler(|config| config["RejectJobRegistration"] = json!(false));
    world.wait("web", "Healthy");
}

/// The kernel enforces the caps, by killing the process.
#[test]
fn hostile_input_is_refused_under_a_cap_on_memory_and_processor_time() {
    let (space, nomad) = (Namespace::new(), Nomad::start(Options { client: false, ..Options::default() }));
    let kube = &space.cluster.kube;
    let mut operator = Operator::start_program("bash".as_ref(), &kube.kubeconfig, |command| {
        command.args(["-c", r#"ulimit -d 262144 -t 60 && exec "$0" "$@""#]).arg(crate::stack::operator::program());
        command.args(["run", "--namespace", &space.name, "--default-connection-namespaces=*", "--concurrency=2"]);
        command.env("NOMAD_ADDR", &nomad.url);
    });
    space.config_map("files", json!({"f": "x".repeat(400_000)}));
    let fill = |unit: &str| unit.repeat(500_000 / unit.len());
    for (index, (jobspec, expected)) in [
        (fill("("), "100 levels"),
        (format!("a = {}1", fill("!")), "100 levels"),
        (format!("a = {}", fill("\"${")), "100 levels"),
        (fill("{\"a\":"), "100 levels"),
        (fill("a = file(\"f\")\n"), "8 MiB"),
        (fill("file(a)\n"), "8 MiB"),
        (fill("#\n"), "empty"),
        (fill("/**/"), "empty"),
        (format!("a = <<E\n{}", fill("\n")), "50000 lines"),
        (format!("{{\"ID\": \"a\", \"TaskGroups\": [{}{{\"Nmae\": 1}}]}}", fill("{},")), "Nmae"),
        (fill(" ").repeat(2) + &"x".repeat(50_000), "1 MiB"),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("j{index}");
        space.apply("NomadJob", &name, json!({"jobspec": jobspec, "filesFrom": [{"configMapRef": {"name": "files"}}]}));
        let refused = space.wait_for(&name, "a verdict", |it| !reason(it).is_empty());
        assert_eq!(reason(&refused), "InvalidSpec", "{index}");
        assert_contains(message(&refused), expected);
        operator.process.assert_running();
    }
}
