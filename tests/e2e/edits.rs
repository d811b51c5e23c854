//! Every real edit reaches Nomad, and a cosmetic one writes nothing.

use crate::support::*;

/// With the edits that Nomad's plan misses or cannot name.
#[test]
fn edits_that_nomads_plan_hides_still_land() {
    let world = World::new();
    let sidecar = |lifecycle: &str| {
        format!("task \"side\" {{\ndriver = \"raw_exec\"\n{lifecycle}\nconfig {{\ncommand = \"/bin/true\"\n}}\n}}")
    };
    let spread = "spread {\nattribute = \"${node.datacenter}\"\n}";
    // The scaling block gives every plan a false difference to hide behind.
    let mut job = Job::idle("web").scaling(0, 3);
    let mut deploy = |edit: &dyn Fn(Job) -> Job, lifecycle: &str| {
        job = edit(job.clone());
        world.deploy(&job.clone().in_group(&sidecar(lifecycle)), json!({}));
        world.job("web")
    };
    deploy(&|job| job, "");
    assert!(deploy(&|job| job.in_group(spread), "")["TaskGroups"][0]["Spreads"].is_array());
    assert!(deploy(&|job| job.in_job(spread), "")["Spreads"].is_array());
    assert_eq!(deploy(&|job| job.in_job("meta {\nflag = \"\"\n}"), "")["Meta"], json!({"flag": ""}));
    assert_eq!(deploy(&|job| job.in_job("update {\nstagger = \"7s\"\n}"), "")["Update"]["Stagger"], 7_000_000_000_u64);
    let last = deploy(&|job| job, "lifecycle {\nhook = \"prestart\"\n}");
    assert_eq!(last["TaskGroups"][0]["Tasks"][0]["Lifecycle"]["Hook"], "prestart");
    assert_eq!(last["Version"], 5);
}

#[test]
fn cosmetic_edits_and_equivalent_json_leave_the_job_alone() {
    let world = World::new();
    let job = Job::service("web").scaling(1, 3).in_task("template {\ndestination = \"a\"\ndata = <<E\none\ntwo\nE\n}");
    let revision = world.deploy(&job, json!({}))["status"]["revision"].clone();
    let evaluations = || {
        items(&world.nomad.get("job/web/evaluations")).iter().filter(|it| it["TriggeredBy"] == "job-register").count()
    };
    let (before, hcl) = (world.footprint("web"), job.hcl());

    let reordered = hcl.replace("cpu    = 10\n        memory = 32", "memory = 32\ncpu=10");
    assert_ne!(reordered, hcl);
    for jobspec in [format!("# a comment\n{hcl}\n\n"), format!("\u{feff}{}", hcl.replace('\n', "\r\n")), reordered] {
        world.assert_no_writes(|| {
            world.apply("NomadJob", "web", json!({"jobspec": jobspec}));
            assert_eq!(world.wait("web", "Healthy")["status"]["revision"], revision);
        });
    }

    let inspected = output(world.nomad.cli().args(["job", "inspect", "web"]));
    let parsed =
        output(world.nomad.cli().args(["job", "run", "-output"]).arg(world.nomad.sandbox.write("web.hcl", &hcl)));
    let other_case = parsed
        .replace("\"TaskGroups\"", "\"taskgroups\"")
        .replace("\"ID\"", "\"id\"")
        .replace("\"Count\"", "\"COUNT\"");
    for jobspec in [format!("\u{feff}// exported\r\n{inspected}"), world.job("web").to_string(), parsed, other_case] {
        world.apply("NomadJob", "web", json!({"jobspec": jobspec}));
        world.wait("web", "Healthy");
        assert_eq!(world.footprint("web"), before);
    }
    assert_eq!((world.registers(), evaluations()), (1, 1));
}

#[test]
fn a_comment_does_not_redraw_a_random_value_and_an_edit_does() {
    let world = World::new();
    let job = Job::idle("web").expression("\"a-${uuidv4()}\"");
    let value = || world.job("web")["TaskGroups"][0]["Tasks"][0]["Env"]["V"].as_str().unwrap().to_owned();
    world.deploy(&job, json!({}));
    let first = value();
    world.deploy(&job.clone().top("locals {\nunused = 1\n}"), json!({}));
    assert_eq!((value(), world.registers()), (first, 1));
    world.deploy(&job.expression("\"b-${uuidv4()}\""), json!({}));
    assert!(value().starts_with("b-") && !value().contains("00000000"), "{}", value());
}

#[test]
fn variables_come_from_every_source_and_a_change_to_one_lands() {
    let world = World::new();
    let job = Job::idle("web")
        .top("variable \"a\" {}\nvariable \"b\" {}\nvariable \"n\" {\ntype = number\n}\nvariable \"zones\" {\ntype = list(string)\n}")
        .expression("join(\" \", concat([var.a, var.b, var.n + 1], var.zones))");
    let value = || world.job("web")["TaskGroups"][0]["Tasks"][0]["Env"]["V"].clone();
    world.config_map("job", json!({"hcl": job.hcl()}));
    world.config_map("common", json!({"a": "map", "b": "map", "n": "1", "zones": "[\"x\", \"y\"]", "unrelated": "1"}));
    world.secret("private", json!({"a": "secret", "b": "secret"}));
    let spec = json!({
        "jobspecFrom": {"configMapKeyRef": {"name": "job", "key": "hcl"}},
        "variablesFrom": [{"configMapRef": {"name": "common"}}, {"secretRef": {"name": "private"}}],
        "variables": {"a": "inline"},
    });
    world.apply("NomadJob", "web", spec);
    world.wait("web", "Healthy");
    assert_eq!(value(), "inline secret 2 x y");

    world.secret("private", json!({"a": "secret", "b": "rotated"}));
    wait_until("the Secret's change", || value() == "inline rotated 2 x y");
    world.config_map("job", json!({"hcl": job.in_job("priority = 60").hcl()}));
    wait_until("the ConfigMap's change", || world.job("web")["Priority"] == 60);

    let submission = world.nomad.get("job/web/submission?version=2");
    assert_contains(submission["Source"].as_str().unwrap(), "priority = 60");
    assert_eq!(submission["Variables"], "a = \"inline\"\nn = \"1\"\nzones = [\"x\",\"y\"]\n");
}

#[test]
fn a_value_reaches_the_task_exactly_as_written() {
    let world = World::new();
    let text = "${nope} $${x} %{ if } \"q\" \\n \\ {{ t }} é\r\n\ttrailing ";
    let job =
        Job::batch("echo").with_variable().script(&format!("printf %s \"$V\" > {}", world.scratch("out").display()));
    world.submit(&job, json!({"variables": {"v": text}}));
    world.wait("echo", "Completed");
    assert_eq!(world.read_scratch("out"), text);
}

#[test]
fn an_awkward_id_stays_text_in_every_url() {
    let world = World::new();
    world.apply("NomadJob", "odd", json!({"jobspec": Job::idle("a/b?c#d%2e+é.x").hcl(), "deletionPolicy": "Purge"}));
    assert_eq!(world.wait("odd", "Healthy")["status"]["jobId"], "a/b?c#d%2e+é.x");
    assert_eq!(world.nomad.get("jobs")[0]["ID"], "a/b?c#d%2e+é.x");
    world.delete("odd");
    assert_eq!(world.nomad.get("jobs"), json!([]));
}

#[test]
fn the_old_job_runs_until_the_one_with_the_new_id_is_ready() {
    let world = World::new();
    world.deploy(&Job::service("old"), json!({}));
    let before = world.footprint("old");
    for (job, wanted) in [
        (Job::service("new").in_job("nonsense = 1"), "InvalidSpec"),
        (Job::service("new").in_job("node_pool = \"absent\""), "InvalidSpec"),
        (Job::service("new").needs_gpu(), "PlacementBlocked"),
    ] {
        world.apply("NomadJob", "old", json!({"jobspec": job.hcl()}));
        world.wait("old", wanted);
        assert_eq!(world.footprint("old"), before);
    }
    world.apply("NomadJob", "old", json!({"jobspec": Job::service("new").hcl()}));
    assert_eq!(world.wait("old", "Healthy")["status"]["jobId"], "new");
    assert_eq!((&world.job("old")["Stop"], world.claims().len()), (&json!(true), 1));
}

#[test]
fn the_id_change_policy_decides_the_old_jobs_fate() {
    let world = World::new();
    world.nomad.post("namespace/other", json!({"Name": "other"}));
    world.deploy(&Job::idle("a"), json!({}));
    world.apply("NomadJob", "a", json!({"jobspec": Job::idle("b").hcl(), "idChangePolicy": "Orphan"}));
    world.wait("a", "Healthy");
    assert_eq!(world.job("a")["Stop"], false);
    world.set("a", json!({"nomadNamespace": "other", "idChangePolicy": "Purge"}));
    assert_eq!(world.wait("a", "Healthy")["status"]["nomadNamespace"], "other");
    assert_eq!((world.nomad.find("job/b"), &world.job("b?namespace=other")["Stop"]), (None, &json!(false)));
    world.delete("a");
    assert_eq!(world.job("a")["Stop"], false);
}

#[test]
fn an_edit_to_a_random_value_survives_a_lost_write() {
    let world = World::new();
    world.deploy(&Job::idle("web").expression("\"a-${uuidv4()}\""), json!({}));
    world.proxy.once("POST /v1/jobs?", || proxy::Action::Drop);
    world.deploy(&Job::idle("web").expression("\"b-${uuidv4()}\""), json!({}));
    assert_contains(world.job("web")["TaskGroups"][0]["Tasks"][0]["Env"]["V"].as_str().unwrap(), "b-");
}
