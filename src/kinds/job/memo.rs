//! Lets a pass repeat the last verdict, with no call to Nomad, while nothing that it rested on has
//! changed. This is what makes a resync, and the echo of the operator's own write, free.

use super::api::JobStatus;
use super::record::claim_key;
use crate::api::verdict::Verdict;
use crate::connection::{Access, Seen};
use crate::controller::Pass;
use crate::nomad::jobs::JobKey;
use crate::workqueue::fingerprint;

pub struct Memo {
    basis: u64,
    job: Seen,
    claim: Seen,
    /// The event stream that was open, if the verdict depends on the job's allocations.
    stream: Option<u64>,
    verdict: Verdict,
}

impl Memo {
    pub fn new(
        pass: &Pass,
        access: &Access,
        status: &JobStatus,
        job: Seen,
        claim: Seen,
        stream: Option<u64>,
        verdict: Verdict,
    ) -> Self {
        Self { basis: basis(pass, access, status), job, claim, stream, verdict }
    }

    pub fn recall(&self, pass: &Pass, access: &Access, status: &JobStatus) -> Option<Verdict> {
        let key = status.job_key()?;
        let (feed, claims) = (access.connection.jobs(), access.connection.claims());
        watch_job(pass, access, &key);
        if self.job.activity.is_some() {
            pass.watch.on(feed.mirror.activity_topic(&key));
            feed.stream().filter(|stream| Some(*stream) == self.stream)?;
        }
        let holds = self.basis == basis(pass, access, status)
            && feed.mirror.confirms(&key, self.job)
            && claims.confirms(claim_key(&key), self.claim);
        holds.then(|| self.verdict.clone())
    }
}

/// Wakes the resource when the job or its claim is written.
pub fn watch_job(pass: &Pass, access: &Access, key: &JobKey) {
    let feed = access.connection.jobs();
    feed.cover(&key.namespace);
    pass.watch.on(feed.mirror.version_topic(key));
    pass.watch.on(access.connection.claims().version_topic(claim_key(key)));
}

/// The status is part of it, so that one which was lost or never written is made anew.
fn basis(pass: &Pass, access: &Access, status: &JobStatus) -> u64 {
    let JobStatus { common, job_id, nomad_namespace, job_type, job_version, groups, deployment, applied, url, .. } =
        status;
    let details = serde_json::to_vec(&(
        &common.revision,
        job_id,
        nomad_namespace,
        job_type,
        job_version,
        groups.first(),
        deployment,
        applied,
        url,
    ));
    fingerprint((pass.fingerprint(), access.fingerprint(), details.ok()))
}

impl JobStatus {
    pub fn job_key(&self) -> Option<JobKey> {
        Some(JobKey { namespace: self.nomad_namespace.clone()?, id: self.job_id.clone()? })
    }
}
