//! Adoption, drift, `plan` and `import` see every difference, and none in what a server adds.
//! `oracle` tries every field.

use crate::support::*;

fn connect(id: &str) -> Job {
    let service = "service {\nname = \"api\"\nport = \"80\"\nconnect {\nsidecar_service {}\n}\n}";
    Job::idle(id).scaling(0, 5).in_group("network {\nmode = \"bridge\"\n}").in_group(service)
}

/// A job on which the diff of Nomad 1.11 panics, if `identity` is a block with no name.
fn with_sidecar_task(job: &Job, identity: &str) -> String {
    job.hcl().replace("sidecar_service {}", &format!("sidecar_service {{}}\nsidecar_task {{\n{identity}\n}}"))
}

fn world_whose_diff_panics() -> World {
    World::around(Namespace::new(), Nomad::start_program("nomad-1.11.3", SERVER_ONLY), |_, _| {})
}

/// Returns the job as it was sent.
fn register_without_source(world: &World, hcl: &str) -> Value {
    let job = world.nomad.post("jobs/parse", json!({"JobHCL": hcl}));
    world.nomad.post("jobs", json!({"Job": job}));
    job
}

/// Imports the only job, applies the manifest, and returns it.
fn import_and_adopt(world: &World, id: &str) -> String {
    let (manifest, before) = (output(&mut world.command("import")), world.footprint(id));
    let file = world.nomad.sandbox.write("imported.yaml", &manifest);
    assert_eq!(world.plan("-f imported.yaml").0, 0);
    output(world.kubectl().args(["apply", "-f"]).arg(file));
    world.wait(world.list("NomadJob")[0]["metadata"]["name"].as_str().unwrap(), "Healthy");
    assert_eq!((world.footprint(id), world.registers()), (before, 0));
    manifest
}

#[test]
fn an_edit_that_a_scaling_block_hides_lands_shows_in_plan_and_stops_an_adoption() {
    let world = World::managed(SERVER_ONLY);
    let job = |id: &str, argument: &str| Job::idle(id).hidden_argument(argument);
    world.deploy(&job("web", "old"), json!({}));
    let (code, shown) = world.plan_job("web", json!({"jobspec": job("web", "new").hcl()}));
    assert_eq!(code, 1, "{shown}");
    assert_contains(shown, r#"Service.Check.Args: "[\"old\"]" => "[\"new\"]""#);
    world.deploy(&job("web", "new"), json!({}));
    let argument = || world.job("web")["TaskGroups"][0]["Services"][0]["Checks"][0]["Args"][0].take();
    assert_eq!(argument(), "new");

    world.nomad.edit_job("web", |job| job["TaskGroups"][0]["Services"][0]["Checks"][0]["Args"][0] = json!("hand"));
    world.wait_event("DriftCorrected", "group g: Service.Check.Args");
    assert_eq!(argument(), "new");

    world.run_by_hand(&job("theirs", "old"));
    world.submit(&job("theirs", "new"), json!({}));
    world.wait_saying("theirs", "NotOwned", "group g: Service.Check.Args");
}

#[test]
fn a_zero_that_is_a_setting_is_drift() {
    let world = World::managed(SERVER_ONLY);
    world.deploy(&Job::idle("web").template("a", ""), json!({}));
    world.nomad.edit_job("web", |job| job["TaskGroups"][0]["Tasks"][0]["Templates"][0]["Uid"] = json!(0));
    world.wait_event("DriftCorrected", "task t: Template.Uid");
}

#[test]
fn a_sidecar_that_the_server_added_is_no_difference_and_an_edit_to_it_is() {
    let world = World::managed(SERVER_ONLY);
    world.run_by_hand(&connect("api"));
    assert_eq!(world.plan_job("api", json!({"jobspec": connect("api").hcl()})).0, 0);
    assert_contains(import_and_adopt(&world, "api"), "sidecar_service {}");

    world.nomad.edit_job("api", |job| job["TaskGroups"][0]["Tasks"][1]["Resources"]["CPU"] = json!(7));
    world.wait_event("DriftCorrected", "task connect-proxy-api: Resources.CPU");
}

#[test]
fn a_job_on_which_nomads_diff_panics_is_planned_imported_repaired_and_edited() {
    let world = world_whose_diff_panics();
    let hcl = |identity| with_sidecar_task(&connect("api"), identity);
    let [with_env, with_file, without] = ["identity { env = true }", "identity { file = true }", ""].map(hcl);
    assert_eq!(world.plan_job("api", json!({"jobspec": with_env})).0, 1);
    register_without_source(&world, &with_env);
    assert_eq!(world.plan_job("api", json!({"jobspec": with_env})).0, 0);
    let (code, shown) = world.plan_job("api", json!({"jobspec": with_file, "adoptionPolicy": "Always"}));
    assert_eq!(code, 1, "{shown}");
    assert_contains(shown, "Identity.File");
    import_and_adopt(&world, "api");

    let name = world.list("NomadJob")[0]["metadata"]["name"].as_str().unwrap().to_owned();
    let identity = || {
        let identity = world.job("api")["TaskGroups"][0]["Tasks"][1]["Identity"].take();
        [identity["Env"] == true, identity["File"] == true]
    };
    world.nomad.edit_job("api", |job| job["TaskGroups"][0]["Tasks"][1]["Identity"]["Env"] = json!(false));
    world.wait_event("DriftCorrected", "task connect-proxy-api: Identity.Env");
    assert_eq!(identity(), [true, false]);
    for (jobspec, wanted) in [(with_file, [false, true]), (with_env, [true, false]), (without, [false, false])] {
        world.apply("NomadJob", &name, json!({"jobspec": jobspec}));
        world.wait(&name, "Healthy");
        assert_eq!(identity(), wanted);
    }
}

#[test]
fn services_may_be_named_after_a_job_on_which_nomads_diff_panics() {
    let world = world_whose_diff_panics();
    // A server fills in the name of a service with a proxy. It leaves the others to the client, and would refuse a `_`.
    for (id, name, rest) in [
        ("web", "web", "connect {\nsidecar_service {}\n}"),
        ("edge", "edge", "connect {\ngateway {\nproxy {}\nmesh {}\n}\n}"),
        ("my_api", "api", ""),
        ("my_app", "app", "task = \"t\"\nconnect {\nnative = true\n}"),
    ] {
        let service = format!("service {{\nname = \"${{NOMAD_JOB_ID}}\"\nport = \"81\"\n{rest}\n}}");
        let hcl = |value| with_sidecar_task(&connect(id).in_group(&service).value(value), "identity { env = true }");
        for value in ["1", "2"] {
            world.apply("NomadJob", name, json!({"jobspec": hcl(value)}));
            world.wait(name, "Healthy");
            let (code, shown) = world.plan_job(name, json!({"jobspec": hcl(value)}));
            assert_eq!(code, 0, "{shown}");
        }
        assert_eq!(world.job(id)["Version"], 1);
    }
}

#[test]
fn a_job_on_which_nomads_diff_panics_is_adopted_whatever_its_service_is_called() {
    let world = world_whose_diff_panics();
    let check = "check {\ntype = \"http\"\npath = \"/\"\ninterval = \"10s\"\ntimeout = \"2s\"\nexpose = true\n}";
    let names =
        ["${NOMAD_JOB_ID}", "${JOB}-${NOMAD_JOB_ID}-${NOMAD_REGION}", "${NOMAD_META_id}", "${NOMAD_META_REGION}", ""];
    let adopts = |(at, name): &(usize, &str)| {
        let id = format!("web{at}");
        let service =
            format!("service {{\nname = {name:?}\nport = \"81\"\n{check}\nconnect {{\nsidecar_service {{}}\n}}\n}}");
        let meta = "meta {\nid = \"${NOMAD_JOB_ID}\"\nregion = \"${NOMAD_REGION}\"\n}";
        let hcl = with_sidecar_task(&connect(&id).in_job(meta).in_group(&service), "identity { env = true }");
        register_without_source(&world, &hcl);
        world.plan_job(&id, json!({"jobspec": hcl})).0 == 0
    };
    assert_eq!(Vec::from_iter(names.into_iter().enumerate().filter(|it| !adopts(it))), []);
}

#[test]
fn a_listed_proxy_task_differs_only_where_its_sidecar_task_does_not_overwrite_it() {
    fn in_proxy<'a>(job: &'a mut Value, path: &str) -> &'a mut Value {
        path.split('.').fold(&mut job["TaskGroups"][0]["Tasks"][1], |block, field| &mut block[field])
    }
    let world = world_whose_diff_panics();
    let settings =
        "identity { env = true }\nresources { cpu = 111 }\nenv { A = \"a\" }\nconfig { b = \"b\" }\nuser = \"c\"";
    let mut job = register_without_source(&world, &with_sidecar_task(&connect("api"), settings));
    job["TaskGroups"][0]["Tasks"].as_array_mut().unwrap().push(world.job("api")["TaskGroups"][0]["Tasks"][1].take());
    for (path, value, is_change) in [
        ("Resources.CPU", json!(333), false),
        ("Env.A", json!("x"), false),
        ("Config.b", json!("x"), false),
        ("User", json!("x"), false),
        ("ShutdownDelay", json!(7), false),
        ("LogConfig.MaxFiles", json!(7), false),
        ("Resources.MemoryMaxMB", json!(999), true),
        ("Env.B", json!("x"), true),
        ("KillSignal", json!("SIGHUP"), true),
        ("LogConfig.Disabled", json!(true), true),
    ] {
        let mut edited = job.clone();
        *in_proxy(&mut edited, path) = value.clone();
        let (code, shown) = world.plan_job("api", json!({"jobspec": edited.to_string()}));
        assert_eq!(code, i32::from(is_change), "{path}: {shown}");
        // Nomad confirms it.
        world.nomad.post("jobs", json!({"Job": edited}));
        assert_eq!(*in_proxy(&mut world.job("api"), path) == value, is_change, "{path}");
        world.nomad.post("jobs", json!({"Job": job}));
    }
}

#[test]
fn an_edit_lands_on_a_job_that_nomad_can_neither_diff_nor_accept_again() {
    let mut nomad = Nomad::start_program("nomad-1.11.3", SERVER_ONLY);
    let limit_priority = |nomad: &mut Nomad, limit: u32| {
        nomad.configure("s0", &format!("server {{\njob_max_priority = {limit}\n}}"), &[]);
        nomad.restart("s0");
        nomad.wait_ready();
    };
    limit_priority(&mut nomad, 200);
    let mut world = World::around(Namespace::new(), nomad, |_, _| {});
    let spec = |priority: u32| {
        let job = connect("api").in_job(&format!("priority = {priority}"));
        json!({"jobspec": with_sidecar_task(&job, "identity { env = true }")})
    };
    world.apply("NomadJob", "api", spec(150));
    world.wait("api", "Healthy");

    limit_priority(&mut world.nomad, 100);
    let (code, shown) = world.plan_job("api", spec(80));
    assert_eq!(code, 1, "{shown}");
    assert_contains(shown, "Priority");
    world.apply("NomadJob", "api", spec(80));
    world.wait("api", "Healthy");
    assert_eq!((&world.job("api")["Priority"], world.registers()), (&json!(80), 2));
}

#[test]
fn a_job_with_the_servers_identities_and_no_source_is_imported_without_them() {
    let (world, _consul) = World::with_identities();
    let job = world.nomad.post("jobs/parse", json!({"JobHCL": connect("api").in_task("vault {}").hcl()}));
    world.nomad.post("jobs", json!({"Job": job}));
    assert_contains(world.job("api").to_string(), "vault.io");
    let manifest = import_and_adopt(&world, "api");
    assert!(!["connect-proxy", "vault.io", "consul.io", "attr."].iter().any(|it| manifest.contains(it)), "{manifest}");
}

#[test]
fn a_vault_job_whose_next_revision_waits_is_repaired_once() {
    let (world, _consul) = World::with_identities();
    let job = connect("web").in_task("vault {}");
    world.deploy(&job, json!({}));
    let constraints = || items(&world.job("web")["TaskGroups"][0]["Constraints"]).len();
    let before = constraints();
    world.submit(&job.value("2"), json!({"dependsOn": [{"name": "absent"}]}));
    world.wait("web", "DependencyNotReady");
    world.nomad.edit_job("web", |job| job["Priority"] = json!(70));
    world.wait_event("DriftCorrected", "");
    (0..3).for_each(|_| assert!(condition(&world.reconcile("web"), "Drifted").is_null()));
    assert_eq!((world.registers(), &world.job("web")["Priority"], constraints()), (2, &json!(50), before));
}

#[test]
fn the_region_global_and_the_default_priority_are_the_servers() {
    let world = World::configured("region = \"east\"\nserver {\njob_default_priority = 70\n}");
    let job = Job::idle("web").in_job("region = \"global\"");
    world.deploy(&job, json!({}));
    assert_eq!(world.job("web")["Region"], "east");
    // Only a priority of 0 asks for the server's default.
    for (written, stored, registers) in [(50, 50, 1), (0, 70, 2), (70, 70, 2), (0, 70, 2)] {
        world.deploy(&job.clone().in_job(&format!("priority = {written}")), json!({}));
        assert_eq!((&world.job("web")["Priority"], world.registers()), (&json!(stored), registers));
    }
    world.submit(&Job::idle("web").in_job("region = \"west\""), json!({}));
    world.wait_saying("web", "InvalidSpec", "\"west\"");
}

#[test]
fn an_edit_that_gives_the_same_job_is_no_revision_once_nomad_has_nothing_to_compare_it_with() {
    let world = World::new();
    let edits = [
        "datacenters = [\"dc1\", \"dc2\"]",
        "datacenters = [\"dc2\", \"dc1\"]\npriority = 50\nnode_pool = \"default\"",
        "datacenters = [\"dc2\", \"dc1\"]\nall_at_once = false",
    ];
    let (batch, good) = (world.counting_batch("once"), Job::service("web").in_update("auto_revert = true"));
    world.deploy(&good, json!({}));
    let bad = good.script("exit 3");
    let submit = |edit: &str| [&batch, &bad].map(|job| world.submit(&job.clone().in_job(edit), json!({})));
    let settled = || {
        [("once", "Completed"), ("web", "RolledBack")].map(|(id, it)| world.wait(id, it)["status"]["revision"].take())
    };
    submit(edits[0]);
    let (revisions, registers) = (settled(), world.registers());
    world.collect("once");
    for edit in &edits[1..] {
        assert_eq!(world.plan_job("once", json!({"jobspec": batch.clone().in_job(edit).hcl()})).0, 0);
        submit(edit);
        assert_eq!((&settled(), world.registers()), (&revisions, registers), "{edit}");
    }
    world.submit(&batch.in_job(edits[2]).in_job("priority = 51"), json!({}));
    world.wait("once", "Completed");
    assert_eq!(world.runs("once"), 2);
}

#[test]
fn a_secret_that_was_a_key_of_the_running_job_is_not_named_when_it_goes() {
    let world = World::new();
    let job = Job::idle("web").with_variable().in_job("meta = { (var.v) = \"a\" }");
    world.secret("inputs", json!({"v": "MarkerOne"}));
    world.deploy(&job, json!({"variablesFrom": [{"secretRef": {"name": "inputs"}}]}));
    world.secret("inputs", json!({"v": "MarkerTwo"}));
    world.wait_event("Submitted", "Meta[");
    world.reconcile("web");
    let (code, shown) = world.plan_job("web", json!({"jobspec": Job::idle("web").hcl()}));
    world.submit(&Job::idle("web"), json!({"dryRun": true}));
    world.wait_saying("web", "DryRun", "Meta[");
    assert!(code == 1 && !(shown + &world.everything_said()).contains("Marker"));
}
