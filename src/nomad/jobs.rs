//! Reading, parsing and writing jobs.

use std::fmt;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::segment;
use super::{Client, Listed, Result, Wait, nullable};

pub(super) const READ: &str = "the read-job capability";
pub(super) const SUBMIT: &str = "the submit-job capability";
const LIST: &str = "the list-jobs capability";

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct JobKey {
    pub namespace: String,
    pub id: String,
}

impl JobKey {
    /// A key that no job has, under which Nomad plans a job as a new one.
    pub fn unused(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), id: format!("plan-{:016x}", fastrand::u64(..)) }
    }

    pub(super) fn path(&self, tail: &str) -> String {
        format!("job/{}{tail}", segment(&self.id))
    }

    /// The job's page. `address` may be that of the UI itself, which ends in `/ui/`.
    pub fn ui_url(&self, address: &str) -> String {
        let address = address.trim().trim_end_matches('/').trim_end_matches("/ui");
        format!("{address}/ui/jobs/{}@{}", segment(&self.id), segment(&self.namespace))
    }
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {:?} in Nomad namespace {:?}", self.id, self.namespace)
    }
}

/// Why Nomad would register a job with this ID and then be unable to read or delete it.
pub fn unroutable(id: &str) -> Option<&'static str> {
    const ROUTES: [&str; 18] = [
        "action",
        "actions",
        "allocations",
        "deployment",
        "deployments",
        "dispatch",
        "dispatch/payload",
        "evaluate",
        "evaluations",
        "periodic/force",
        "plan",
        "revert",
        "scale",
        "services",
        "stable",
        "submission",
        "summary",
        "versions",
    ];
    let ends_with_route = |route: &&str| id.strip_suffix(route).is_some_and(|rest| rest.ends_with('/'));
    if id.len() > 512 {
        Some("it is longer than 512 bytes")
    } else if id.contains(|c: char| c.is_whitespace() || c.is_control()) {
        Some("it holds white space")
    } else if id.split('/').any(|part| matches!(part, "" | "." | "..")) {
        Some("it is empty, or has an empty, . or .. part between slashes")
    } else if ROUTES.iter().chain(&["tag"]).any(ends_with_route) {
        Some("it ends like one of Nomad's job routes")
    } else {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobType {
    Service,
    System,
    Batch,
    Sysbatch,
    Periodic,
    Parameterized,
}

impl JobType {
    pub fn runs_once(self) -> bool {
        matches!(self, Self::Batch | Self::Sysbatch)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A job in Nomad's API format. It stays JSON, so that fields of a newer Nomad pass through.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Job(pub Value);

impl Job {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.0[field].as_str().filter(|text| !text.is_empty())
    }

    fn number(&self, field: &str) -> u64 {
        self.0[field].as_u64().unwrap_or(0)
    }

    pub fn version(&self) -> u64 {
        self.number("Version")
    }

    pub fn create_index(&self) -> u64 {
        self.number("CreateIndex")
    }

    /// Moves with the status too.
    pub fn modify_index(&self) -> u64 {
        self.number("ModifyIndex")
    }

    /// Moves with each new version, and not with status.
    pub fn spec_index(&self) -> u64 {
        self.number("JobModifyIndex")
    }

    pub fn submit_time(&self) -> u64 {
        self.number("SubmitTime")
    }

    pub fn is_stopped(&self) -> bool {
        self.0["Stop"] == true
    }

    pub fn is_dead(&self) -> bool {
        self.0["Status"] == "dead"
    }

    pub fn scheduler(&self) -> &str {
        self.text("Type").unwrap_or("service")
    }

    pub fn job_type(&self) -> JobType {
        match self.scheduler() {
            _ if self.0["ParameterizedJob"].is_object() => JobType::Parameterized,
            _ if self.0["Periodic"].is_object() => JobType::Periodic,
            "system" => JobType::System,
            "batch" => JobType::Batch,
            "sysbatch" => JobType::Sysbatch,
            _ => JobType::Service,
        }
    }

    pub fn groups(&self) -> &[Value] {
        items(&self.0["TaskGroups"])
    }

    pub fn groups_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.0.as_object_mut().into_iter().flat_map(|job| blocks_mut(job, "TaskGroups"))
    }

    pub fn group(&self, name: &str) -> Option<&Value> {
        named(self.groups(), name)
    }

    pub fn count(&self, group: &str) -> Option<u64> {
        self.group(group)?["Count"].as_u64()
    }
}

/// The elements of a list that may be `null`.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A job, or any block in one.
pub type Block = serde_json::Map<String, Value>;

/// A string field, which is empty if it is absent.
pub fn text_of<'a>(block: &'a Block, field: &str) -> &'a str {
    block.get(field).and_then(Value::as_str).unwrap_or_default()
}

/// The blocks in the list `field`.
pub fn blocks<'a>(holder: &'a Block, field: &str) -> impl Iterator<Item = &'a Block> + use<'a> {
    holder.get(field).map_or(&[][..], items).iter().filter_map(Value::as_object)
}

pub fn blocks_mut<'a>(holder: &'a mut Block, field: &str) -> impl Iterator<Item = &'a mut Block> + use<'a> {
    holder.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

/// The name of a group or task.
pub fn name_of(item: &Value) -> &str {
    item["Name"].as_str().unwrap_or_default()
}

pub fn named<'a>(list: &'a [Value], name: &str) -> Option<&'a Value> {
    list.iter().find(|item| name_of(item) == name)
}

/// A job as the list shows it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct JobStub {
    #[serde(rename = "ID")]
    pub id: String,
    #[serde(rename = "ParentID", default)]
    pub parent_id: String,
    pub namespace: String,
    #[serde(rename = "Type", default)]
    pub scheduler: String,
    #[serde(default)]
    pub node_pool: String,
    pub stop: bool,
    pub status: String,
    #[serde(default)]
    pub create_index: u64,
    pub modify_index: u64,
    pub job_modify_index: u64,
    #[serde(default, deserialize_with = "nullable")]
    pub job_summary: Summary,
}

impl JobStub {
    /// Nomad also calls a service with a count of 0 dead, and a stopped job whose tasks still run.
    pub fn is_over(&self) -> bool {
        self.status == "dead" && !self.job_summary.is_active && (self.stop || self.scheduler.ends_with("batch"))
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Summary {
    pub modify_index: u64,
    #[serde(rename = "Summary", default, deserialize_with = "any_active")]
    pub is_active: bool,
}

/// Folds the counts of every group into whether an allocation is starting or running.
fn any_active<'de, D: serde::Deserializer<'de>>(from: D) -> std::result::Result<bool, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Counts {
        starting: i64,
        running: i64,
    }
    let groups: std::collections::BTreeMap<String, Counts> = nullable(from)?;
    Ok(groups.values().any(|group| group.starting > 0 || group.running > 0))
}

/// The source that Nomad's UI shows. Nomad stores it in clear.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Submission {
    pub source: String,
    pub format: &'static str,
    pub variables: String,
}

/// What was sent with a version, by the CLI or anyone else. Nothing ties it to the job.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct StoredSubmission {
    pub source: String,
    pub format: String,
    /// The var-files, joined.
    pub variables: String,
    #[serde(deserialize_with = "nullable")]
    pub variable_flags: std::collections::BTreeMap<String, String>,
}

impl Client {
    pub async fn job(&self, key: &JobKey) -> Result<Option<Job>> {
        let job: Option<Job> =
            self.get("job.read", key.path(""), READ).namespace(&key.namespace).json_unless(&["job not found"]).await?;
        match job {
            Some(job) if job.text("ID") != Some(&key.id) => Err(super::client::not_nomad()),
            job => Ok(job),
        }
    }

    /// The versions that Nomad still has, newest first.
    pub async fn job_versions(&self, key: &JobKey) -> Result<Vec<Job>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Reply {
            versions: Vec<Job>,
        }
        let call = self.get("job.versions", key.path("/versions"), READ).namespace(&key.namespace);
        Ok(call
            .json_unless::<Reply>(&["job versions not found"])
            .await?
            .map(|reply| reply.versions)
            .unwrap_or_default())
    }

    pub async fn job_submission(&self, key: &JobKey, version: u64) -> Result<Option<StoredSubmission>> {
        let call = self.get("job.submission", key.path("/submission"), READ).namespace(&key.namespace);
        call.query("version", version).json_unless(&["job source not found", "job not found"]).await
    }

    /// Those that the token may see. `namespace` may be `*`.
    pub async fn jobs(&self, namespace: &str) -> Result<Vec<JobStub>> {
        Ok(self.get("jobs.list", "jobs", LIST).namespace(namespace).list(None).await?.items)
    }

    /// Those of every namespace, without the runs of periodic and parameterized jobs, which can be most of them.
    pub async fn jobs_without_runs(&self, wait: Option<Wait>) -> Result<Listed<JobStub>> {
        self.get("jobs.list", "jobs", LIST).namespace("*").query("filter", r#"ParentID == """#).list(wait).await
    }

    /// The runs of a periodic or parameterized job. They outlive their parent.
    pub async fn job_children(&self, parent: &JobKey) -> Result<Listed<JobStub>> {
        let call = self.get("job.children", "jobs", LIST).namespace(&parent.namespace);
        let mut listed = call.query("prefix", format!("{}/", parent.id)).list::<JobStub>(None).await?;
        listed.items.retain(|job| job.parent_id == parent.id);
        Ok(listed)
    }

    /// Leaves out defaults, so that a namespace or region which the jobspec omits stays unset.
    /// `namespace` is only where the token's permission is checked.
    pub async fn parse_job(&self, namespace: &str, hcl: &str, variables: &str) -> Result<Job> {
        let body = json!({"JobHCL": hcl, "Variables": variables, "Canonicalize": false});
        self.ask("job.parse", "jobs/parse", SUBMIT).mostly_refused().namespace(namespace).body(&body).parsed_job().await
    }

    /// Fails with `Raced` unless the job is still at `index` (0: absent). Returns the index in
    /// Nomad's reply, which is only right if the job changed.
    pub async fn register_job(&self, key: &JobKey, job: &Job, index: u64, submission: &Submission) -> Result<u64> {
        #[derive(Serialize)]
        #[serde(rename_all = "PascalCase")]
        struct Request<'a> {
            job: &'a Job,
            enforce_index: bool,
            job_modify_index: u64,
            submission: &'a Submission,
        }
        let body = Request { job, enforce_index: true, job_modify_index: index, submission };
        let call = self.write(Method::POST, "job.register", "jobs", SUBMIT).mostly_refused().namespace(&key.namespace);
        Ok(call.body(&body).json::<Written>().await?.job_modify_index)
    }

    /// Scales a group to the count that it has. That is the one way to make a new version, and so a
    /// new deployment, of a job that has not changed.
    pub async fn redeploy_job(&self, key: &JobKey, job: &Job) -> Result<u64> {
        let group = &job.0["TaskGroups"][0];
        let body = json!({
            "Target": {"Group": group["Name"]},
            "Count": group["Count"],
            "Message": "retry asked of nomad-operator",
            "JobModifyIndex": job.spec_index(),
        });
        let call = self.write(Method::POST, "job.scale", key.path("/scale"), SUBMIT).namespace(&key.namespace);
        Ok(call.body(&body).json::<Written>().await?.job_modify_index)
    }

    /// Replaces failed allocations now, whatever their reschedule policy says.
    pub async fn reschedule_job(&self, key: &JobKey) -> Result<()> {
        let call = self.write(Method::POST, "job.evaluate", key.path("/evaluate"), SUBMIT).namespace(&key.namespace);
        call.body(&json!({"JobID": key.id, "EvalOptions": {"ForceReschedule": true}})).done().await
    }

    pub async fn stop_job(&self, key: &JobKey) -> Result<()> {
        self.write(Method::DELETE, "job.stop", key.path(""), SUBMIT).namespace(&key.namespace).done().await
    }

    /// Purging a job that has a pending evaluation crashes Nomad 1.11.2 and 1.11.3: stop it, and
    /// wait for those to end, first.
    pub async fn purge_job(&self, key: &JobKey) -> Result<()> {
        let call = self.write(Method::DELETE, "job.purge", key.path(""), SUBMIT);
        call.namespace(&key.namespace).query("purge", true).done().await
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Written {
    job_modify_index: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ids_that_nomad_can_route_pass() {
        for id in ["web", "plan", "a/b", "a?b#c%d+é", "a/planet", "v1.2"] {
            assert_eq!(unroutable(id), None, "{id}");
        }
        for id in ["", ".", "a b", "a/plan", "a/tag", "a/periodic/force", "a/../b", "a//b", "/a", &"x".repeat(513)] {
            assert!(unroutable(id).is_some(), "{id}");
        }
    }
}
