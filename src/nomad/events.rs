//! Nomad's event stream, reduced to which job changed. The events carry whole jobs, secrets
//! included; none of that is kept.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::budget::Reservation;
use super::jobs::{JobKey, READ};
use super::{Client, Error, Result};

/// Nomad sends a heartbeat every 10 to 30 s, by version.
const SILENCE: Duration = Duration::from_secs(45);
/// An accepted stream sends at once. A denied one may answer 200 and then nothing.
const GREETING: Duration = Duration::from_secs(3);
/// A longer line ends the stream, and the list takes over until it has passed.
const MAX_LINE_BYTES: usize = 8 << 20;

#[derive(Debug, PartialEq)]
pub struct JobEvent {
    pub job: JobKey,
    pub index: u64,
    pub change: JobChange,
}

#[derive(Debug, PartialEq)]
pub enum JobChange {
    /// The job's `JobModifyIndex` is now this.
    Written(u64),
    /// Stopped, purged or collected: older Nomad does not say which.
    Deregistered,
    /// A deployment has succeeded or failed.
    Verdict,
    /// Anything else about an allocation, evaluation or deployment.
    Activity,
}

pub struct EventStream {
    response: reqwest::Response,
    lines: Lines,
}

impl Client {
    /// Starts from `index` if Nomad's short buffer still has it, and skips in silence if not.
    pub async fn job_events(&self, namespace: &str, index: u64) -> Result<EventStream> {
        let mut call = self.get("events", "event/stream", READ).namespace(namespace).query("index", index);
        for topic in ["Job", "Allocation", "Evaluation", "Deployment"] {
            call = call.query("topic", topic);
        }
        let opening = async {
            let mut stream = EventStream { response: call.stream().await?, lines: Lines::default() };
            stream.fill().await.map(|()| stream)
        };
        tokio::time::timeout(GREETING, opening).await.unwrap_or_else(|_| Err(closed()))
    }
}

impl EventStream {
    pub async fn next(&mut self) -> Result<Vec<JobEvent>> {
        loop {
            if let Some(events) = self.lines.next()? {
                return Ok(events);
            }
            tokio::time::timeout(SILENCE, self.fill()).await.unwrap_or_else(|_| Err(closed()))?;
        }
    }

    async fn fill(&mut self) -> Result<()> {
        let chunk = self.response.chunk().await.ok().flatten().ok_or_else(closed)?;
        self.lines.buffer.extend_from_slice(&chunk);
        Ok(())
    }
}

fn closed() -> Error {
    Error::Unanswered("the event stream ended".to_owned())
}

#[derive(Default)]
struct Lines {
    buffer: Vec<u8>,
    searched: usize,
    reservation: Reservation,
}

impl Lines {
    fn next(&mut self) -> Result<Option<Vec<JobEvent>>> {
        let Some(offset) = self.buffer[self.searched..].iter().position(|byte| *byte == b'\n') else {
            self.searched = self.buffer.len();
            let fits = self.searched <= MAX_LINE_BYTES && self.reservation.try_cover(self.searched);
            return if fits { Ok(None) } else { Err(closed()) };
        };
        let end = std::mem::take(&mut self.searched) + offset;
        let frame = serde_json::from_slice::<Frame>(&self.buffer[..end]);
        self.buffer.drain(..=end);
        if self.buffer.len() < 64 << 10 {
            self.buffer.shrink_to(64 << 10);
            self.reservation = Reservation::default();
        }
        Ok(Some(frame.map_err(|_| closed())?.events.into_iter().filter_map(Event::reduce).collect()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Frame {
    #[serde(default, deserialize_with = "super::nullable")]
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    #[serde(rename = "Type")]
    kind: String,
    key: String,
    namespace: String,
    index: u64,
    payload: Payload,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Payload {
    job: Option<WrittenJob>,
    deleted: Option<IgnoredAny>,
    #[serde(rename = "Allocation", alias = "Evaluation", alias = "Deployment")]
    child: Option<Child>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct WrittenJob {
    job_modify_index: u64,
}

#[derive(Deserialize)]
struct Child {
    #[serde(rename = "JobID")]
    job_id: String,
    #[serde(rename = "Status", default)]
    status: String,
}

impl Event {
    fn reduce(self) -> Option<JobEvent> {
        let deregistered = self.kind.ends_with("Deregistered") || self.payload.deleted.is_some();
        let (id, change) = match (self.payload.job, self.payload.child) {
            (Some(_), _) if deregistered => (self.key, JobChange::Deregistered),
            (Some(job), _) => (self.key, JobChange::Written(job.job_modify_index)),
            (None, Some(Child { job_id, status })) => match &*status {
                "successful" | "failed" => (job_id, JobChange::Verdict),
                _ => (job_id, JobChange::Activity),
            },
            (None, None) => return None,
        };
        Some(JobEvent { job: JobKey { namespace: self.namespace, id }, index: self.index, change })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &str = concat!(
        "{}\n",
        r#"{"Index":7,"Events":[{"Type":"JobRegistered","Key":"é","Namespace":"n","Index":7,"Payload":{"Job":{"JobModifyIndex":6}}},"#,
        r#"{"Type":"PlanResult","Key":"x","Namespace":"n","Index":7,"Payload":{"Allocation":{"JobID":"é"}}}]}"#,
        "\n",
        r#"{"Events":[{"Type":"PlanResult","Key":"x","Namespace":"n","Index":8,"Payload":{"Deployment":{"JobID":"é","Status":"successful"}}}]}"#,
        "\n",
        r#"{"Events":[{"Type":"JobDeregistered","Key":"é","Namespace":"n","Index":8,"Payload":{"Job":{"JobModifyIndex":6}}}]}"#,
        "\n",
    );

    #[test]
    fn events_survive_any_chunking() {
        for size in 1..STREAM.len() {
            let mut lines = Lines::default();
            let mut changes = Vec::new();
            for chunk in STREAM.as_bytes().chunks(size) {
                lines.buffer.extend_from_slice(chunk);
                while let Some(events) = lines.next().unwrap() {
                    assert!(events.iter().all(|event| event.job.id == "é"));
                    changes.extend(events.into_iter().map(|event| event.change));
                }
            }
            assert_eq!(
                changes,
                [JobChange::Written(6), JobChange::Activity, JobChange::Verdict, JobChange::Deregistered]
            );
        }
    }

    #[test]
    fn fuzz_the_stream() {
        crate::fuzz::run(
            &[STREAM],
            &["\n", "{}", "null", "[", "\"Job\":", "\"Deleted\":true,", "-1", "1e999"],
            |bytes| {
                let mut lines = Lines::default();
                let mut frames = 0;
                for chunk in bytes.chunks(61) {
                    lines.buffer.extend_from_slice(chunk);
                    while lines.next() != Ok(None) {
                        frames += 1;
                    }
                }
                assert_eq!(frames, bytes.iter().filter(|byte| **byte == b'\n').count());
            },
        );
    }

    #[test]
    fn an_error_line_ends_the_stream_unquoted() {
        let mut lines = Lines { buffer: b"subscription closed MARKER\n".to_vec(), ..Lines::default() };
        assert_eq!(lines.next(), Err(closed()));
    }
}
