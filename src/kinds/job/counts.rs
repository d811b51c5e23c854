//! The counts that preserved groups last had, so that a job which Nomad has collected or someone has
//! purged comes back at its scale. This is stored format, in the claim and in the status.

use serde::{Deserialize, Serialize};

use super::api::CountPolicy;
use super::canonical::is_preserved;
use crate::nomad::jobs::{Job, name_of};
use crate::text::digest;

/// Each is `GROUP=COUNT`, with the start of a digest for the group: a thousand must fit in a claim.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Counts(pub Vec<String>);

fn prefix(group: &str) -> String {
    format!("{}=", &digest(group)[..10])
}

impl Counts {
    pub fn of(job: &Job, policy: CountPolicy) -> Self {
        let preserved = job.groups().iter().filter(|group| is_preserved(group.get("Scaling"), policy));
        Self(preserved.map(|group| format!("{}{}", prefix(name_of(group)), group["Count"])).collect())
    }

    pub fn get(&self, group: &str) -> Option<u64> {
        let prefix = prefix(group);
        self.0.iter().find_map(|entry| entry.strip_prefix(&prefix)?.parse().ok())
    }

    /// The status is written at each scale and the claim is not, but a long list in it is cut short.
    pub fn merge(in_status: &[String], claimed: &Self) -> Self {
        Self(in_status.iter().chain(claimed.0.iter().skip(in_status.len())).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_is_frozen_and_the_status_wins() {
        let job = |count: u64| {
            let group = |name: &str| json!({"Name": name, "Count": count, "Scaling": {}});
            Job(json!({"TaskGroups": [group("abc"), group("second"), {"Name": "fixed", "Count": 1}]}))
        };
        let [claimed, seen] = [2, 3].map(|count| Counts::of(&job(count), CountPolicy::PreserveScaled));
        assert_eq!(seen.0[0], "ba7816bf8f=3");
        let merged = Counts::merge(&seen.0[..1], &claimed);
        assert_eq!(["abc", "second", "fixed"].map(|group| merged.get(group)), [Some(3), Some(2), None]);
    }
}
