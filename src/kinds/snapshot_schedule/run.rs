//! One snapshot, and the pruning after it. It runs outside any reconcile, so it may take as long as it needs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use super::api::Snapshot;
use super::retention::{Fall, fall, surplus};
use crate::api::annotation::RETRY;
use crate::backup::{Bucket, Error, Recipients, Record, Result, Stored, Verified, file_name};
use crate::leader_guard::LeaderGuard;
use crate::nomad::{Client, Version};

/// From this version on, the keys that encrypt variables are in Raft.
const KEYS_IN_RAFT: Version = Version(1, 9, 0);

pub struct Run {
    pub client: Client,
    pub bucket: Bucket,
    /// Empty, or ends in a slash.
    pub folder: String,
    pub recipients: Recipients,
    pub keep: usize,
    pub owner: String,
    /// The owner in `takeOverFrom`, whose snapshots count as this schedule's.
    pub predecessor: Option<String>,
    pub retry: Option<String>,
    /// The token was set on a resource that had taken a snapshot. One that it was created with confirms nothing.
    pub is_retried: bool,
    pub leader_guard: LeaderGuard,
}

#[derive(Clone)]
pub struct Taken {
    pub snapshot: Snapshot,
    pub pruned: usize,
    pub warnings: Vec<String>,
}

/// How the names of an owner's snapshots begin. No part of an owner can hold an underscore.
fn stem(owner: &str) -> String {
    owner.replacen(&format!("/{}/", crate::api::SNAPSHOT_KIND), "/", 1).replace('/', "_") + "_"
}

impl Run {
    pub async fn take(self) -> Result<Taken> {
        // First, so that a bucket which cannot be listed or read costs Nomad no snapshot.
        let mut series = self.series().await?;
        let time = Timestamp::now();
        let key = file_name(&(self.folder.clone() + &stem(&self.owner)), time, &self.recipients);
        self.bucket.size(&key).await?;
        let snapshot = Verified::begin(&self.client, false, &self.recipients).await?;
        let uploaded = self.or_remove(&key, self.bucket.upload(&key, snapshot, drop).await).await?;

        let mut records: Vec<&Record> = series.iter().filter_map(|stored| stored.record.as_ref()).collect();
        // A retry confirms only a fall that the status could have shown before it.
        let is_retried = self.is_retried && records.last().is_some_and(|last| last.retry != self.retry);
        let confirms_reset =
            is_retried && fall(&records).is_some() && records.last().is_some_and(|it| it.index <= uploaded.index);
        let record = Record { owner: self.owner.clone(), time, retry: self.retry.clone(), confirms_reset, ..uploaded };
        self.require_leader()?;
        self.or_remove(&key, self.bucket.put_record(&key, &record).await).await?;
        records.push(&record);

        let Record { index, size, sha256, .. } = record.clone();
        let snapshot = Snapshot { key: key.clone(), time: Time(time), index, size, sha256 };
        let mut taken = Taken { snapshot, pruned: 0, warnings: Vec::from_iter(self.version_warning().await) };
        if let Some(Fall { from, to }) = fall(&records) {
            taken.warnings.push(format!(
                "Nothing is pruned, because the Raft index fell from {from} to {to}, as it does when a cluster is wiped. \
                 Once the cluster has all that it should, set a new {RETRY}"
            ));
            return Ok(taken);
        }
        series.push(Stored { key, size, modified: time, record: Some(record), has_strange_record: false });
        for old in surplus(&series, self.keep) {
            self.require_leader()?;
            if let Err(error) = self.bucket.remove(&old.key).await {
                taken.warnings.push(format!("Pruning failed: {error}"));
                break;
            }
            taken.pruned += 1;
        }
        Ok(taken)
    }

    /// Otherwise each try would leave one more snapshot that does not count.
    async fn or_remove<T>(&self, key: &str, result: Result<T>) -> Result<T> {
        if result.is_err() {
            let _ = self.bucket.remove(key).await;
        }
        result
    }

    /// What this schedule wrote, oldest first. A name alone counts only if a kill may have come before the record.
    async fn series(&self) -> Result<Vec<Stored>> {
        let owners: Vec<&String> = std::iter::once(&self.owner).chain(&self.predecessor).collect();
        let time_of = |key: &str| {
            let rest = owners.iter().find_map(|owner| key.strip_prefix(&self.folder)?.strip_prefix(&stem(owner)))?;
            let time = rest.strip_suffix(".snap").or(rest.strip_suffix(".snap.age"))?;
            time.parse::<Timestamp>().ok()
        };
        let mut series = self.bucket.snapshots(&self.folder, false, |key| time_of(key).is_some()).await?;
        series.retain(|it| !it.has_strange_record && it.record.as_ref().is_none_or(|it| owners.contains(&&it.owner)));
        series.sort_by_key(|stored| time_of(&stored.key));
        Ok(series)
    }

    /// Before Nomad 1.11 only a management token can save, so a token that is denied here meets a later version.
    async fn version_warning(&self) -> Option<String> {
        let version = Version::parse(&self.client.version().await.ok()??).filter(|it| *it < KEYS_IN_RAFT)?;
        Some(format!(
            "A snapshot of Nomad {version} cannot decrypt variables. Back up a server's keystore folder too, or upgrade to 1.9"
        ))
    }

    fn require_leader(&self) -> Result<()> {
        self.leader_guard.check().map_err(Error::Other)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_frozen() {
        assert_eq!(super::stem("default/ops/NomadSnapshotSchedule/hourly"), "default_ops_hourly_");
    }
}
