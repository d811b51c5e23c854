//! The comparison, with Nomad as the oracle. For each edit to one field of a few jobs that use every
//! block, a twin is registered afresh in another namespace. The job must end up equal to its twin,
//! and `plan` must see a change exactly when the twin changed.
//!
//! `EDITS` is how many edits of each job to try, or `all`. `SEED` picks them.

mod edits;

use std::env;

use crate::support::*;

/// Resources that are edited at once.
const BATCH: usize = 50;

/// Leaves out what stands between `# since VERSION` and `# end`, if this Nomad is older.
fn parse(world: &World, hcl: &str) -> Value {
    let minor = |version: &str| version.split('.').take(2).map(|part| part.parse().unwrap()).collect::<Vec<u32>>();
    let version = minor(world.nomad.get("agent/self")["member"]["Tags"]["build"].as_str().unwrap());
    let mut is_kept = true;
    let lines = hcl.lines().filter(|line| {
        match line.trim().strip_prefix("# ") {
            Some("end") => is_kept = true,
            Some(marker) => is_kept = minor(marker.strip_prefix("since ").unwrap()) <= version,
            None => {}
        }
        is_kept
    });
    world.nomad.post("jobs/parse", json!({"JobHCL": lines.collect::<Vec<_>>().join("\n")}))
}

/// A stored job without what depends on where and when it was registered, and without the orders
/// that `docs/concepts/comparison.md` lists as meaning nothing.
fn content(mut job: Value) -> Value {
    fn strip(value: &mut Value, name: &str) {
        match value {
            Value::Object(fields) => {
                fields.retain(|field, value| {
                    strip(value, field);
                    let is_context = match name {
                        "Job" => ["Namespace", "Status", "Stable", "Version", "SubmitTime"].contains(&field.as_str()),
                        "Scaling" => field == "ID" || field == "Target",
                        _ => name == "Services" && field == "Namespace",
                    };
                    !(is_context || field.ends_with("Index") || value.is_null() || *value == json!([]))
                });
                // An empty map is the same as none. An empty block is not.
                fields
                    .retain(|field, value| *value != json!({}) || ["Mesh", "SidecarService"].contains(&field.as_str()));
            }
            Value::Array(all) => {
                all.iter_mut().for_each(|item| strip(item, name));
                if ["TaskGroups", "Datacenters", "Constraints", "Affinities"].contains(&name) {
                    all.sort_by_key(Value::to_string);
                    all.dedup();
                }
            }
            _ => {}
        }
    }
    strip(&mut job, "Job");
    job
}

/// The paths at which two values differ, for the message.
fn differences(one: &Value, other: &Value, path: &str) -> Vec<String> {
    match (one, other) {
        _ if one == other => Vec::new(),
        (Value::Object(ones), Value::Object(others)) => {
            let names = ones.keys().chain(others.keys().filter(|name| !ones.contains_key(*name)));
            names.flat_map(|name| differences(&one[name], &other[name], &format!("{path}/{name}"))).collect()
        }
        (Value::Array(ones), Value::Array(others)) if ones.len() == others.len() => {
            (0..ones.len()).flat_map(|at| differences(&one[at], &other[at], &format!("{path}/{at}"))).collect()
        }
        _ => vec![format!("{path}: {one} against {other}")],
    }
}

struct Case {
    id: String,
    edit: String,
    /// Before and after the edit.
    jobs: [Value; 2],
    twins: [Value; 2],
}

const TWINS: [&str; 2] = ["before", "after"];

/// `None` if Nomad refuses the edit.
fn prepare(world: &World, id: String, base: &Value, edit: edits::Edit) -> Option<Case> {
    let named = |mut job: Value| {
        job["ID"] = json!(id);
        job
    };
    let register = |job: &Value, namespace: &str| {
        world.nomad.call(Method::POST, &format!("jobs?namespace={namespace}"), Some(&json!({"Job": job})))?;
        Ok::<_, String>(content(world.job(&format!("{id}?namespace={namespace}"))))
    };
    let (after, twin) =
        edit.results(base).map(named).find_map(|job| Some((job.clone(), register(&job, TWINS[1]).ok()?)))?;
    let before = named(base.clone());
    // Nomad cannot change a job's type, which these blocks are part of.
    let has_same_type = ["Periodic", "ParameterizedJob"].iter().all(|it| before[it].is_null() == after[it].is_null());
    has_same_type.then(|| Case {
        twins: [register(&before, TWINS[0]).unwrap(), twin],
        jobs: [before, after],
        id: id.clone(),
        edit: edit.name,
    })
}

fn spec(job: &Value, namespace: &str) -> Value {
    json!({"jobspec": job.to_string(), "nomadNamespace": namespace, "countPolicy": "Enforce"})
}

/// Whether `plan` sees a change in each of the jobs.
fn plan(world: &World, cases: &[Case], side: usize, namespace: &str) -> Vec<bool> {
    let manifest = |case: &Case| {
        let name = format!("{}{}", case.id, if namespace == "default" { "" } else { "-twin" });
        let spec = spec(&case.jobs[side], namespace);
        json!({"apiVersion": crate::stack::kube::API, "kind": "NomadJob", "metadata": {"name": name}, "spec": spec})
            .to_string()
    };
    world.nomad.sandbox.write("in.yaml", cases.iter().map(manifest).collect::<Vec<_>>().join("\n---\n"));
    let (code, shown) = world.plan("-f in.yaml -o json");
    assert!(code < 2, "{shown}");
    let resources = items(&serde_json::from_str::<Value>(&shown).unwrap()["resources"]);
    let changed: Vec<bool> = resources.iter().map(|it| it["action"] != "none").collect();
    assert_eq!((code == 1, changed.len()), (changed.contains(&true), cases.len()));
    for resource in resources.iter().filter(|it| it["action"] != "none") {
        assert!(resource["changes"][0].is_object(), "a change has no name: {resource}");
    }
    changed
}

/// Makes each edit and undoes it. Returns what went wrong.
fn check(world: &World, cases: &[Case]) -> Vec<String> {
    let mut faults = Vec::new();
    let apply = |side: usize| {
        cases.iter().for_each(|case| world.apply("NomadJob", &case.id, spec(&case.jobs[side], "default")));
        let is_applied = |it: &Value| !matches!(reason(it), "Retrying" | "NomadUnavailable");
        cases.iter().for_each(|case| drop(world.wait_for(&case.id, "a pass", is_applied)));
    };
    apply(0);
    for (case, differs) in cases.iter().zip(plan(world, cases, 1, TWINS[1])) {
        faults.extend(differs.then(|| format!("{}: the twin would not be adopted", case.edit)));
    }
    for (side, way) in [(1, "making"), (0, "undoing")] {
        let versions: Vec<Value> = cases.iter().map(|case| world.job(&case.id)["Version"].take()).collect();
        let planned = plan(world, cases, side, "default");
        apply(side);
        for ((case, is_planned), version) in cases.iter().zip(planned).zip(versions) {
            let (job, change) = (world.job(&case.id), differences(&case.twins[1 - side], &case.twins[side], ""));
            let is_written = job["Version"] != version;
            if [is_planned, is_written] != [!change.is_empty(); 2] {
                faults
                    .push(format!("{way} {}: planned {is_planned}, written {is_written}, twin {change:?}", case.edit));
            } else if let left @ [_, ..] = &differences(&content(job), &case.twins[side], "")[..] {
                faults.push(format!("{way} {}: the job is not its twin: {left:?}", case.edit));
            }
        }
    }
    faults
}

/// Nomad slows with each deployment that it watches, so a long run takes a new one for each batch.
fn fresh_world() -> (World, proxy::Proxy) {
    let (world, consul) = World::with_identities();
    TWINS.iter().for_each(|name| drop(world.nomad.post(&format!("namespace/{name}"), json!({"Name": name}))));
    (world, consul)
}

fn every_edit_lands(jobspecs: &[&str], sample: usize) {
    let seed = env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let sample =
        env::var("EDITS").map_or(sample, |count| if count == "all" { usize::MAX } else { count.parse().unwrap() });
    let (mut servers, mut faults, mut ids) = (fresh_world(), Vec::new(), (0..).map(|number| format!("j{number}")));
    let variants = jobspecs.iter().flat_map(|hcl| [(hcl, true), (hcl, false)]);
    for (hcl, is_scaled) in variants.filter(|(hcl, is_scaled)| !is_scaled || hcl.contains("scaling {")) {
        let mut base = parse(&servers.0, hcl);
        for group in base["TaskGroups"].as_array_mut().unwrap().iter_mut().filter(|_| !is_scaled) {
            group["Scaling"] = Value::Null;
        }
        servers.0.nomad.post("job/oracle/plan", json!({"Job": base}));
        let mut edits = edits::all(&base);
        let (offered, mut tried) = (edits.len(), 0);
        fastrand::Rng::with_seed(seed).shuffle(&mut edits);
        while tried < sample && !edits.is_empty() {
            if tried > 0 {
                servers = fresh_world();
            }
            let cases =
                std::iter::from_fn(|| edits.pop()).filter_map(|edit| prepare(&servers.0, ids.next()?, &base, edit));
            let batch: Vec<Case> = cases.take(BATCH.min(sample - tried)).collect();
            if !batch.is_empty() {
                faults
                    .extend(check(&servers.0, &batch).into_iter().map(|fault| format!("scaled {is_scaled}: {fault}")));
            }
            tried += batch.len();
        }
        println!("{tried} edits of {offered}, both ways; {} faults so far", faults.len());
        assert!(tried >= sample.min(offered / 2), "Nomad took only {tried} of {offered} edits");
    }
    assert!(faults.is_empty(), "with SEED={seed}:\n{}", faults.join("\n"));
}

#[test]
fn every_edit_to_a_service_lands() {
    every_edit_lands(&[include_str!("service.nomad.hcl")], 20);
}

#[test]
fn every_edit_to_a_job_with_connect_and_vault_lands() {
    every_edit_lands(&[include_str!("mesh.nomad.hcl")], 20);
}

#[test]
fn every_edit_to_the_newer_blocks_of_connect_lands() {
    every_edit_lands(&[include_str!("proxy.nomad.hcl")], 8);
}

/// Nomad's own diff panics on such a job.
#[test]
fn every_edit_to_a_job_whose_sidecar_has_a_default_identity_lands() {
    let jobspec = include_str!("proxy.nomad.hcl").replace("# since 1.11", "# since 1.11\nidentity { env = true }");
    let rules = "priority = 70\ngroup \"g\" {\nconstraint {\nattribute = \"${meta.rack}\"\nvalue = \"1\"\n}";
    every_edit_lands(&[&jobspec.replace("group \"g\" {", rules)], 8);
}

#[test]
fn every_edit_to_a_job_of_another_type_lands() {
    let jobspecs =
        [include_str!("system.nomad.hcl"), include_str!("periodic.nomad.hcl"), include_str!("batch.nomad.hcl")];
    every_edit_lands(&jobspecs, 8);
}
