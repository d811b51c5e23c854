//! Two regions, and a resource for the same object in each.

use super::{Trial, for_kinds};
use crate::support::proxy::Action;
use crate::support::*;

fn claims_in_east(trial: &Trial) -> Vec<Value> {
    items(&trial.nomad.get("vars?prefix=nomad-operator/&region=east"))
}

#[test]
fn an_object_that_regions_share_has_one_owner() {
    let other_cluster = Cluster::start();
    for_kinds(
        |it| it.is_federated,
        &[],
        |mut trial| {
            let (here, there, in_east) = (&trial.resource("here"), &trial.resource("there"), json!({"name": "east"}));
            let url = trial.world.nomad.add_region("east");
            trial.secret("east", json!({"token": trial.nomad.token}));
            trial.apply("NomadConnection", "east", json!({"address": url, "tokenSecretRef": {"name": "east"}}));

            trial.put("here", 0, json!({}));
            trial.wait_owner("here", 0);
            trial.put("there", 0, json!({"connectionRef": in_east}));
            trial.wait_saying(there, "Conflict", here);

            // Nor does a namesake in the other region's own Kubernetes cluster take it over.
            let cluster = Namespace::named(other_cluster.clone(), &trial.name);
            let token = trial.nomad.token.as_ref().unwrap();
            let operator = cluster.operator(|command| _ = command.env("NOMAD_ADDR", &url).env("NOMAD_TOKEN", token));
            cluster.apply(trial.subject.kind, "here", (trial.subject.specs)(&cluster)[1].0.clone());
            cluster.wait(here, "Conflict");
            drop(operator);

            // A region that is down does not hold up the owner in another.
            trial.proxy.set_rule(|it| if it.contains("region=east") { Action::Drop } else { Action::Forward });
            assert_eq!(reason(&trial.reconcile(here)), "Synced");
            trial.proxy.clear_rule();

            // The first release gave each region a claim of its own.
            let mut claim = trial.nomad.get(&format!("var/{}", trial.claims()[0]["Path"].as_str().unwrap()));
            let [ours, theirs] = [here, there].map(|it| trial.get(it)["metadata"]["uid"].as_str().unwrap().to_owned());
            let copy = claim["Items"]["claim"].as_str().unwrap().replace(&ours, &theirs).replace("/here", "/there");
            claim["Items"]["claim"] = json!(copy);
            trial.nomad.post(
                &format!("var/{}?region=east", claim["Path"].as_str().unwrap()),
                json!({"Items": claim["Items"]}),
            );
            trial.put("there", 1, json!({"connectionRef": in_east}));
            trial.wait_saying(there, "Conflict", here);
            trial.delete(there);
            assert!(trial.is_owner("here", 0) && claims_in_east(&trial).is_empty());

            // The owner may be in a region that only copies the object, and writes it once.
            trial.put("there", 0, json!({"connectionRef": in_east, "takeOverFrom": {"name": "here"}}));
            trial.wait_owner("there", 0);
            trial.delete(here);
            trial.put("there", 1, json!({"connectionRef": in_east}));
            trial.wait_owner("there", 1);
            assert!(!trial.events().iter().any(|event| event.starts_with("DriftCorrected")));
            trial.delete(there);
            trial.assert_cleaned_up(1);
        },
    );
}
