//! The outcome for an error from a call that carried the job.

use std::collections::BTreeSet;

use super::comparison::JobComparison;
use crate::api::{Outcome, Reason};
use crate::nomad::Error;
use crate::nomad::jobs::{Job, items};

impl JobComparison<'_> {
    pub fn refusal(&self, error: Error) -> Outcome {
        let job = self.rendered.as_ref().map(|rendered| &rendered.job).or(self.live.as_ref());
        let redact = |words: &str| self.inputs.redact(&words.replace("1 error occurred:", "").replace("\t* ", ""), job);
        match error {
            Error::Rejected(words) if words.contains("nonexistent namespace") => {
                let message =
                    format!("Nomad namespace {:?} does not exist; create it, or name another", self.key.namespace);
                Reason::InvalidSpec.because(message).with_backoff()
            }
            Error::Rejected(words) => Error::Rejected(redact(&words)).into(),
            Error::Failed(words) => Error::Failed(redact(&words)).into(),
            Error::Internal(words) => Error::Internal(redact(&words)).into(),
            Error::Raced => Outcome::raced("The job in Nomad"),
            other => other.into(),
        }
    }

    /// Nomad's denial of a register names nothing. A plan needs `submit-job` and no more, so if that
    /// passes, what is missing is a permission for the job's volumes or plugins.
    pub async fn explain_denial(&self, error: Error, job: &Job) -> Error {
        let needs = self.volume_permissions(job);
        if matches!(error, Error::Denied(_)) && !needs.is_empty() && self.client.plan_job(&self.key, job).await.is_ok()
        {
            return Error::Denied(Vec::from_iter(needs).join(", and "));
        }
        error
    }

    fn volume_permissions(&self, job: &Job) -> BTreeSet<String> {
        let namespace = &self.key.namespace;
        let mut needs = BTreeSet::new();
        for group in job.groups() {
            let tasks = items(&group["Tasks"]);
            for (name, volume) in group["Volumes"].as_object().into_iter().flatten() {
                let mut mounts = tasks.iter().flat_map(|task| items(&task["VolumeMounts"]));
                let is_shared = mounts.any(|it| it["Volume"] == **name && it["PropagationMode"] == "bidirectional");
                let mode = if volume["ReadOnly"] == true && !is_shared { "readonly" } else { "readwrite" };
                let source = self.inputs.redact(volume["Source"].as_str().unwrap_or_default(), Some(job));
                needs.insert(match volume["Type"].as_str() {
                    Some("csi") => format!("the csi-mount-volume capability in Nomad namespace {namespace:?} with plugin read"),
                    _ => format!("the mount-{mode} capability on host_volume {source:?}, for a job in Nomad namespace {namespace:?}"),
                });
            }
            if tasks.iter().any(|task| task["CSIPluginConfig"].is_object()) {
                needs.insert(format!("the csi-register-plugin capability in Nomad namespace {namespace:?}"));
            }
        }
        needs
    }
}
