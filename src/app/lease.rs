//! Leader election on a Lease.
//!
//! No replica compares its clock with another's. A standby takes the lease once it has seen the same
//! version for nine tenths of the lease's duration. The leader's leader guard closes after six tenths,
//! counted from before it sent its last renewal, which leaves time for writes already under way.

use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Api, PostParams};

use crate::k8s::{self, Error};
use crate::leader_guard::LeaderGuard;

/// Bounds how long a hand-over takes after the leader has released the lease.
const STANDBY_POLL: Duration = Duration::from_millis(400);

pub struct Elector {
    api: Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
    leader_guard: LeaderGuard,
}

impl Elector {
    pub fn new(
        client: kube::Client,
        name: String,
        identity: String,
        duration: Duration,
        leader_guard: LeaderGuard,
    ) -> Self {
        leader_guard.close();
        Self { api: Api::default_namespaced(client), name, identity, duration, leader_guard }
    }

    /// Returns once this replica is the leader.
    pub async fn acquire(&self) {
        let mut observed = None;
        let mut has_warned = false;
        loop {
            match self.try_acquire(&mut observed).await {
                Ok(true) => return,
                Ok(false) | Err(Error::Conflict | Error::NotFound) => has_warned = false,
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    tracing::warn!(%error, "cannot use the lease")
                }
                Err(_) => {}
            }
            tokio::time::sleep(STANDBY_POLL).await;
        }
    }

    /// `observed` is the lease as it was last seen to change, and when.
    async fn try_acquire(&self, observed: &mut Option<(Lease, Instant)>) -> Result<bool, Error> {
        let found = k8s::call_optional(self.api.get(&self.name)).await?;
        if let Some(lease) = found.as_ref().filter(|lease| observed.as_ref().is_none_or(|(seen, _)| seen != *lease)) {
            *observed = Some((lease.clone(), Instant::now()));
        }
        // A lease that was deleted still runs out first, since its holder may not have noticed.
        if let Some((lease, since)) =
            observed.as_ref().filter(|(lease, _)| holder(lease).is_some_and(|holder| holder != self.identity))
        {
            let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds?.try_into().ok());
            if since.elapsed() < seconds.map_or(self.duration, Duration::from_secs) * 9 / 10 {
                return Ok(false);
            }
        }
        self.write(found).await.map(|()| true)
    }

    /// Renews the lease, and returns once it is lost.
    pub async fn hold(&self) {
        loop {
            tokio::time::sleep(self.duration / 8).await;
            if !self.leader_guard.is_open() {
                return;
            }
            let renewal = async {
                match k8s::call_optional(self.api.get(&self.name)).await? {
                    Some(lease) if holder(&lease) != Some(&self.identity) => Ok(false),
                    found => self.write(found).await.map(|()| true),
                }
            };
            match tokio::time::timeout(self.duration / 4, renewal).await {
                Ok(Ok(true)) => {}
                Ok(Ok(false)) => return self.leader_guard.close(),
                Ok(Err(error)) => tracing::warn!(%error, "cannot renew the lease"),
                Err(_) => tracing::warn!("renewing the lease timed out"),
            }
        }
    }

    /// Lets a standby take over at once.
    pub async fn release(&self) -> Result<(), Error> {
        self.leader_guard.close();
        match self.clear_holder().await {
            // Our own last renewal was still on its way.
            Err(Error::Conflict) => self.clear_holder().await,
            other => other,
        }
    }

    async fn clear_holder(&self) -> Result<(), Error> {
        let mut lease = k8s::call(self.api.get(&self.name)).await?;
        if holder(&lease) == Some(&self.identity) {
            lease.spec.get_or_insert_default().holder_identity = None;
            k8s::call(self.api.replace(&self.name, &PostParams::default(), &lease)).await?;
        }
        Ok(())
    }

    /// The version in `found` makes the write fail if another replica got in first.
    async fn write(&self, found: Option<Lease>) -> Result<(), Error> {
        let (started, now) = (Instant::now(), Some(MicroTime(Timestamp::now())));
        let is_renewal = found.as_ref().and_then(holder) == Some(&self.identity);
        let old = found.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self.duration.as_secs().try_into().ok(),
            acquire_time: if is_renewal { old.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(
                old.lease_transitions.map_or(0, |count| count.saturating_add((!is_renewal).into())),
            ),
            ..LeaseSpec::default()
        });
        let params = PostParams::default();
        match found {
            Some(lease) => k8s::call(self.api.replace(&self.name, &params, &Lease { spec, ..lease })).await?,
            None => {
                let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
                k8s::call(self.api.create(&params, &Lease { metadata, spec })).await?
            }
        };
        self.leader_guard.open_until(started + self.duration * 6 / 10);
        Ok(())
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
