//! A failure names its cause, and nothing that may be a secret.

use crate::checks::Application;
use crate::support::*;

const MARKER: &str = "MARKER4711";

fn reverting(id: &str) -> Job {
    Job::service(id).in_update("auto_revert = true")
}

fn impatient(job: Job) -> Job {
    job.in_update("healthy_deadline = \"8s\"")
}

fn reads_variable(id: &str) -> String {
    format!("{{{{ with nomadVar \"nomad/jobs/{id}\" }}}}PW={{{{ .pw }}}}{{{{ end }}}}")
}

#[test]
fn the_cause_of_a_failed_release_outlasts_the_rollback() {
    let (mut world, application) = (World::new(), Application::start());
    world.nomad.post("namespace/apps", json!({"Name": "apps"}));
    let spec = json!({"nomadNamespace": "apps", "health": {"checkInterval": "1s"}});
    let checked = application.checked(reverting("checked"));
    let releases = [
        (reverting("exits").script("exit 3"), "exited with code 3", json!("t")),
        (
            impatient(reverting("lacks")).template(&reads_variable("lacks"), ""),
            "Nomad Variable nomad/jobs/lacks",
            json!("t"),
        ),
        (
            reverting("typo").template("{{ nope }}", ""),
            "template error: it calls a function that does not exist (nope)",
            json!("t"),
        ),
        (impatient(checked.value("2")), "the check \"deep\"", Value::Null),
    ];
    releases.iter().for_each(|(job, ..)| world.submit(&reverting(&job.id), spec.clone()));
    releases.iter().for_each(|(job, ..)| drop(world.wait(&job.id, "Healthy")));
    application.fail("/deep");
    releases.iter().for_each(|(job, ..)| world.submit(job, spec.clone()));
    releases.iter().for_each(|(job, ..)| drop(world.wait(&job.id, "RolledBack")));
    let failed = |id: &str| {
        let all = items(&world.nomad.get(&format!("job/{id}/allocations?namespace=apps")));
        all.into_iter().find(|it| it["JobVersion"] == 1).unwrap()["ID"].as_str().unwrap().to_owned()
    };
    let allocations = releases.each_ref().map(|(job, ..)| failed(&job.id));
    world.nomad.call(Method::PUT, "system/gc", None).unwrap();
    world.operator.restart();

    for ((job, cause, task), allocation) in releases.iter().zip(allocations) {
        let object = world.reconcile(&job.id);
        [cause, &allocation[..8], "Nomad namespace apps"]
            .iter()
            .for_each(|part| assert_contains(message(&object), part));
        let failure = &object["status"]["lastFailure"];
        assert_contains(failure["cause"].as_str().unwrap(), cause);
        assert_eq!(
            json!([
                failure["allocation"],
                failure["task"],
                failure["group"],
                failure["node"],
                failure["nomadNamespace"],
                failure["revision"]
            ]),
            json!([allocation, task, "g", "client", "apps", object["status"]["revision"]])
        );
        world.wait_event("RolledBack", cause);
    }
    assert_eq!(world.deploy(&reverting("exits"), spec)["status"]["lastFailure"]["exitCode"], 3);
}

#[test]
fn the_cause_of_a_failure_outlasts_a_status_that_was_never_written() {
    let mut world = World::new();
    world.deploy(&reverting("web"), json!({}));
    world.submit(&reverting("web").script("exit 3"), json!({}));
    world.submit(&Job::batch("once").script("exit 3"), json!({}));
    let failed = [("web", "RolledBack"), ("once", "JobFailed")];
    let before = failed.map(|(id, wanted)| world.wait(id, wanted)["status"]["lastFailure"].take());
    world.operator.process.kill();
    failed.iter().for_each(|(id, _)| world.restore(id, false));
    world.operator.restart();
    assert_eq!(before.each_ref().map(|failure| failure["exitCode"].as_i64()), [Some(3); 2]);
    assert_eq!(failed.map(|(id, wanted)| world.wait(id, wanted)["status"]["lastFailure"].take()), before);
}

#[test]
fn the_cause_is_found_when_the_rollback_came_while_the_operator_was_down() {
    let mut world = World::new();
    world.deploy(&reverting("web"), json!({}));
    let killed = world.kill_at("POST /v1/jobs?", proxy::Action::DropReply);
    world.submit(&reverting("web").script("kill -9 $$"), json!({}));
    killed.recv().unwrap();
    wait_until("the revert", || world.job("web")["Version"] == 2);
    world.operator.restart();
    assert_eq!(world.wait_saying("web", "RolledBack", "on signal 9")["status"]["lastFailure"]["task"], "t");
}

#[test]
fn a_restart_that_a_template_or_a_person_asked_for_is_no_failure() {
    let world = World::new();
    let set = |value: &str| world.nomad.post("var/nomad/jobs/web", json!({"Items": {"pw": value}}));
    set("0");
    world.deploy(&Job::service("web").template(&reads_variable("web"), ""), json!({}));
    let allocation = || world.allocations("web").remove(0);
    // The third pushes the first events out of the ten that Nomad keeps.
    for restarts in 1..=3 {
        match restarts {
            2 => world
                .nomad
                .post(&format!("client/allocation/{}/restart", allocation()["ID"].as_str().unwrap()), json!({})),
            _ => set(&restarts.to_string()),
        };
        wait_until("the restart", || allocation()["TaskStates"]["t"]["Restarts"] == restarts);
        world.reconcile("web");
        world.wait("web", "Healthy");
    }
    assert!(world.get("web")["status"]["lastFailure"].is_null());
    assert!(!world.everything_said().contains("Degraded"), "{:?}", world.events());
}

#[test]
fn nothing_that_a_task_saw_is_quoted() {
    let world = World::new();
    world.secret("app", json!({"pw": MARKER}));
    let with_secret = |id: &str, more: &str| {
        world.apply(
            "NomadVariable",
            id,
            json!({"path": format!("nomad/jobs/{id}"), "itemsFrom": [{"secretRef": {"name": "app"}}]}),
        );
        world.wait(&format!("NomadVariable/{id}"), "Synced");
        let data = format!("{}{more}", reads_variable(id));
        Job::service(id).template(&data, "env = true")
    };
    let command = with_secret("command", "").hcl().replace("/bin/sh", "/bin/app --password $${PW}");
    let nested =
        r#"{{ with nomadVar "nomad/jobs/path" }}{{ with nomadVar (printf "nomad/jobs/%s" .pw) }}{{ end }}{{ end }}"#;
    let parsed = r#"{{ with nomadVar "nomad/jobs/template" }}{{ .pw.Value | toLower | parseInt }}{{ end }}"#;
    for (id, jobspec, reason, cause) in [
        ("command", command, "DeploymentFailed", "the command was not found"),
        ("path", with_secret("path", nested).hcl(), "Deploying", "waits for a Nomad Variable"),
        ("template", with_secret("template", parsed).hcl(), "DeploymentFailed", "has a template error"),
    ] {
        world.apply("NomadJob", id, json!({"jobspec": jobspec}));
        world.wait_for(id, reason, |it| super::support::reason(it) == reason && message(it).contains("task t"));
        assert_contains(json!(world.allocations(id)).to_string().to_uppercase(), MARKER);
        assert!(!world.everything_said().to_uppercase().contains(MARKER));
        assert_contains(message(&world.get(id)), cause);
    }
}

#[test]
fn nothing_derived_from_a_secret_is_quoted() {
    let world = World::managed(SERVER_ONLY);
    world.secret("app", json!({"v": MARKER}));
    let from = json!({"variablesFrom": [{"secretRef": {"name": "app"}}]});
    let job = || Job::idle("web").with_variable();
    // In base64, and backwards.
    let is_quoted = || ["TUFSS0VSNDcxMQ", "1174REKRAM"].iter().any(|it| world.everything_said().contains(it));
    for (job, expected) in [
        (job().expression("cidrhost(base64encode(var.v), 1)"), "\"cidrhost\""),
        (job().expression("parseint(strrev(var.v), 10)"), "input.hcl:"),
        (job().in_task("kill_timeout = strrev(var.v)"), "input.hcl:"),
        (job().in_job("region = strrev(var.v)"), "region"),
        (job().in_group("service {\nname = \"${strrev(var.v)}_\"\n}"), "RFC 1123"),
        (job().in_task("drivr = var.v"), "\"drivr\""),
    ] {
        world.submit(&job, from.clone());
        let refused = world.wait("web", "InvalidSpec");
        assert!(!is_quoted(), "{}", message(&refused));
        assert_contains(message(&refused), expected);
    }
    world.deploy(&job(), from.clone());
    world.deploy(&job().in_job("meta = {\n(strrev(var.v)) = \"1\"\n}"), from.clone());
    world.wait_event("Submitted", "Meta[");
    assert!(!is_quoted());
}

/// What the Start button of Nomad's UI does with the stored source: the job that it would register.
fn replay(world: &World, id: &str) -> Option<Value> {
    let stored = world.nomad.get(&format!("job/{id}/submission?version=0"));
    let source = stored["Source"].as_str().unwrap();
    assert_contains(source.lines().take(2).collect::<String>(), &format!("Managed by NomadJob {}/{id}", world.name));
    let parse = json!({"JobHCL": source, "Variables": stored["Variables"], "Canonicalize": true});
    serde_json::from_str(source).ok().or_else(|| world.nomad.call(Method::POST, "jobs/parse", Some(&parse)).ok())
}

#[test]
fn the_source_that_nomads_ui_starts_gives_the_same_job_or_none() {
    let world = World::managed(SERVER_ONLY);
    let with_default = |id: &str| Job::idle(id).top("variable \"v\" {\ndefault = \"default\"\n}").expression("var.v");
    world.deploy(&with_default("hcl"), json!({"variables": {"v": "given"}}));
    let parsed = world.nomad.post("jobs/parse", json!({"JobHCL": Job::idle("json").hcl()}));
    world.apply("NomadJob", "json", json!({"jobspec": json!({"Job": parsed}).to_string()}));
    world.wait("json", "Healthy");
    for id in ["hcl", "json"] {
        world.nomad.post(&format!("job/{id}"), json!({"Job": replay(&world, id).unwrap()}));
        assert_eq!(world.job(id)["Version"], 0);
    }

    world.secret("app", json!({"v": MARKER}));
    world.config_map("files", json!({"a": "text"}));
    world.deploy(&with_default("secret"), json!({"variablesFrom": [{"secretRef": {"name": "app"}}]}));
    let reads_file = Job::idle("file").expression("try(file(\"a\"), \"fallback\")");
    world.deploy(&reads_file, json!({"filesFrom": [{"configMapRef": {"name": "files"}}]}));
    assert_eq!([replay(&world, "secret"), replay(&world, "file")], [None, None]);
}

#[test]
fn the_status_links_to_the_jobs_page() {
    let world =
        World::with(SERVER_ONLY, |_, command| _ = command.args(["--nomad-ui-address", "https://default.example.com"]));
    world.apply("NomadJob", "odd", json!({"jobspec": Job::idle("a/b?c").hcl()}));
    assert_eq!(world.wait("odd", "Healthy")["status"]["url"], "https://default.example.com/ui/jobs/a%2Fb%3Fc@default");

    world.apply("NomadConnection", "nomad", json!({"address": world.nomad.url}));
    let url = world.deploy(&Job::idle("web"), json!({"connectionRef": {"name": "nomad"}}))["status"]["url"].take();
    assert_eq!(url, format!("{}/ui/jobs/web@default", world.nomad.url));
    world.set("NomadConnection/nomad", json!({"uiAddress": "https://nomad.example.com/ui/"}));
    world.wait_for("web", "the new address", |it| {
        it["status"]["url"] == "https://nomad.example.com/ui/jobs/web@default"
    });
}
