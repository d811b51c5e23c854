//! What the same work costs with no operator. Its resources have no schema, so that what ours costs
//! to validate counts against the operator.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::{Servers, each};
use crate::stack::eventually;
use crate::stack::kube::Kube;

const RESOURCES: &str = "/apis/example.com/v1/namespaces/default/floors";

/// Installs the kind, and makes one resource for each job.
pub fn create(kube: &Kube, count: usize, spec: impl Fn(usize) -> Value + Sync) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    let names = json!({"kind": "Floor", "plural": "floors"});
    let crd = json!({
        "metadata": {"name": "floors.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]},
    });
    kube.call(Method::POST, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", Some(&crd)).expect("the CRD");
    eventually("the floor's CRD", || kube.call(Method::GET, RESOURCES, None));
    each(count, |index| {
        let metadata = json!({"name": format!("j{index}")});
        let object =
            json!({"apiVersion": "example.com/v1", "kind": "Floor", "metadata": metadata, "spec": spec(index)});
        kube.call(Method::POST, RESOURCES, Some(&object)).expect("a new resource");
    });
}

/// The four calls that any operator needs for a new job: finalizer, parse, register, status.
pub fn four_calls(servers: &Servers, count: usize, parse: impl Fn(usize) -> Value + Sync) -> Duration {
    each(count, |index| {
        let finalizer = json!({"metadata": {"finalizers": ["example.com/floor"]}});
        servers.kube.call(Method::PATCH, &format!("{RESOURCES}/j{index}"), Some(&finalizer)).expect("the finalizer");
        three_calls(servers, index, parse(index), 1);
    })
}

/// Those for one revision of a job. `parse` is the body of the first.
pub fn three_calls(Servers { kube, nomad }: &Servers, index: usize, parse: Value, generation: u32) {
    nomad.post("jobs", json!({"Job": nomad.post("jobs/parse", parse)}));
    let ready = json!({"type": "Ready", "status": "True", "reason": "Healthy", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"});
    let status = json!({"status": {"observedGeneration": generation, "conditions": [ready]}});
    kube.call(Method::PATCH, &format!("{RESOURCES}/j{index}/status"), Some(&status)).expect("the status");
}

/// A loop over `count` jobs, one at a time, scaled up from a sample.
pub fn cli_loop(count: usize, run: impl Fn(usize)) -> Duration {
    const SAMPLE: usize = 30;
    let started = Instant::now();
    (0..SAMPLE).for_each(run);
    started.elapsed().mul_f64(count as f64 / SAMPLE as f64)
}
