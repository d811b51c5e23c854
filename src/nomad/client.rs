//! Sends requests: deadlines, fallback addresses, the cap on connections, and metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_TYPE, VARY};
use reqwest::{Body, Method, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::budget::Reservation;
use super::endpoint::{Endpoint, Settings};
use super::error::{Error, Lack, Result};
use crate::leader_guard::LeaderGuard;
use crate::metrics::METRICS;
use crate::text::causes;

/// Nomad waits 5 s for a leader before it says that there is none.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Nomad refuses more than 100 connections from one address.
const MAX_IN_FLIGHT: usize = 32;

/// Above `large` a reply waits for its turn in the [budget](super::budget), and above `most` it is refused.
#[derive(Clone, Copy)]
struct Size {
    large: usize,
    most: usize,
}

const OBJECT: Size = Size { large: 1 << 20, most: 128 << 20 };
/// A list is reduced to a few fields as it is decoded.
const LIST: Size = Size { large: 8 << 20, ..OBJECT };
const PARSED_JOB: Size = Size { most: 16 << 20, ..OBJECT };
const ERROR: Size = Size { most: 1 << 20, ..OBJECT };

#[derive(Clone)]
pub struct Client {
    inner: Arc<Inner>,
    region: Option<Arc<str>>,
}

struct Inner {
    endpoints: Vec<Endpoint>,
    preferred: AtomicUsize,
    in_flight: Semaphore,
    leader_guard: LeaderGuard,
}

/// A list, and the index to wait on for its next change.
pub struct Listed<T> {
    pub items: Vec<T>,
    pub index: u64,
}

impl<T> Listed<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Listed<U> {
        Listed { items: self.items.into_iter().map(convert).collect(), index: self.index }
    }
}

/// Makes a list call wait until the list changes after `index`, or `limit` has passed.
#[derive(Clone, Copy)]
pub struct Wait {
    pub index: u64,
    pub limit: Duration,
}

impl Client {
    pub fn new(settings: &Settings, leader_guard: LeaderGuard) -> std::result::Result<Self, String> {
        let endpoints = settings.addresses.iter().map(|address| Endpoint::new(address, settings));
        let inner = Arc::new(Inner {
            endpoints: endpoints.collect::<std::result::Result<_, _>>()?,
            preferred: AtomicUsize::new(0),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            leader_guard,
        });
        Ok(Self { inner, region: settings.region.as_deref().map(Into::into) })
    }

    /// The same client, whose requests the agent forwards to another region.
    pub fn in_region(&self, region: &str) -> Self {
        Self { region: Some(region.into()), ..self.clone() }
    }

    /// Another client behind the same leader guard.
    pub fn with_settings(&self, settings: &Settings) -> std::result::Result<Self, String> {
        Self::new(settings, self.inner.leader_guard.clone())
    }

    /// For a reply that only Nomad could give, from a route that has none of its headers.
    pub(super) fn trust_as_nomad(&self) {
        if let [only] = &self.inner.endpoints[..] {
            only.is_nomad.store(true, Relaxed);
        }
    }

    /// For a command, whose user chose the address and may see what it answers.
    pub fn assume_nomad(&self) {
        self.inner.endpoints.iter().for_each(|endpoint| endpoint.is_nomad.store(true, Relaxed));
    }

    /// `name` labels the metric. `needs` is the ACL permission, for the message if it is denied.
    pub(super) fn get(&self, name: &'static str, path: impl Into<String>, needs: &'static str) -> Call<'_> {
        Call {
            client: self,
            name,
            needs,
            method: Method::GET,
            path: path.into(),
            query: self.region.iter().map(|region| ("region", region.to_string())).collect(),
            body: None,
            writes: false,
            timeout: Some(TIMEOUT),
            long_lived: false,
            is_relayed: false,
            is_mostly_refused: false,
            also_success: None,
            absent: &[],
        }
    }

    /// A POST that changes nothing, such as a parse or a plan.
    pub(super) fn ask(&self, name: &'static str, path: impl Into<String>, needs: &'static str) -> Call<'_> {
        Call { method: Method::POST, timeout: Some(2 * TIMEOUT), ..self.get(name, path, needs) }
    }

    pub(super) fn write(
        &self,
        method: Method,
        name: &'static str,
        path: impl Into<String>,
        needs: &'static str,
    ) -> Call<'_> {
        Call { method, writes: true, ..self.get(name, path, needs) }
    }
}

/// Makes users' text one segment of a URL's path.
pub(super) fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(super) struct Call<'a> {
    client: &'a Client,
    name: &'static str,
    needs: &'static str,
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    body: Option<Payload>,
    writes: bool,
    timeout: Option<Duration>,
    long_lived: bool,
    is_relayed: bool,
    is_mostly_refused: bool,
    also_success: Option<u16>,
    absent: &'static [&'static str],
}

enum Payload {
    Json(Vec<u8>),
    /// Opened anew for each address that is tried.
    Stream(Box<dyn Fn() -> Body + Send + Sync>),
}

impl Call<'_> {
    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn namespace(self, namespace: &str) -> Self {
        self.query("namespace", namespace)
    }

    pub fn body(self, body: &impl Serialize) -> Self {
        self.raw_body(serde_json::to_vec(body).expect("requests are plain JSON with string keys"))
    }

    pub fn raw_body(self, body: Vec<u8>) -> Self {
        Self { body: Some(Payload::Json(body)), ..self }
    }

    pub fn streamed_body(self, open: impl Fn() -> Body + Send + Sync + 'static) -> Self {
        Self { body: Some(Payload::Stream(Box::new(open))), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// For a route that sends its usual reply under an error's status.
    pub fn accepting(self, status: u16) -> Self {
        Self { also_success: Some(status), ..self }
    }

    /// For a call whose errors are, unless known otherwise, about the job or volume in it.
    pub fn mostly_refused(self) -> Self {
        Self { is_mostly_refused: true, ..self }
    }

    /// For a call that a server passes on to a client. Its failure says nothing of the server, so no
    /// other address is tried, and it leaves the cap on connections to the calls that matter more.
    pub fn relayed(self) -> Self {
        Self { is_relayed: true, long_lived: true, ..self }
    }

    /// Lets any server answer from its own copy, which works without a leader.
    pub fn stale(self, is_stale: bool) -> Self {
        if is_stale { self.query("stale", true) } else { self }
    }

    pub async fn bytes(self) -> Result<Vec<u8>> {
        self.send(async |response| Ok(read(response, OBJECT).await?.0)).await
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        self.send(async |response| decode(&read(response, OBJECT).await?.0)).await
    }

    /// A few lines of HCL can ask for gigabytes.
    pub async fn parsed_job<T: DeserializeOwned>(self) -> Result<T> {
        self.send(async |response| decode(&read_up_to(response, PARSED_JOB).await?.ok_or(Error::JobTooLarge)?.0)).await
    }

    /// `None` for a 404 with one of these texts. Any other 404 may be a proxy's, and says nothing of the object.
    pub async fn json_unless<T: DeserializeOwned>(self, absent: &'static [&'static str]) -> Result<Option<T>> {
        match (Self { absent, ..self }).json().await {
            Err(Error::NotFound) => Ok(None),
            other => other.map(Some),
        }
    }

    /// For a write whose reply has no body worth reading.
    pub async fn done(self) -> Result<()> {
        self.send(async |response| {
            let (body, _reservation) = read(response, OBJECT).await?;
            if body.is_empty() { Ok(()) } else { decode::<serde::de::IgnoredAny>(&body).map(drop) }
        })
        .await
    }

    pub async fn list<T: DeserializeOwned>(mut self, wait: Option<Wait>) -> Result<Listed<T>> {
        if let Some(Wait { index, limit }) = wait {
            self = self.query("index", index).query("wait", format!("{}ms", limit.as_millis()));
            self.timeout = Some(limit + TIMEOUT);
            self.long_lived = true;
        }
        self.send(async |response| {
            let index = response.headers().get("X-Nomad-Index").and_then(|index| index.to_str().ok()?.parse().ok());
            let index = index.ok_or_else(not_nomad)?;
            let items: Option<Vec<T>> = decode(&read(response, LIST).await?.0)?;
            Ok(Listed { items: items.unwrap_or_default(), index })
        })
        .await
    }

    /// A reply that never ends. The caller sets the deadlines.
    pub async fn stream(self) -> Result<Response> {
        Self { timeout: None, long_lived: true, ..self }.send(async |response| Ok(response)).await
    }

    async fn send<T, F: Future<Output = Result<T>>>(self, accept: impl Fn(Response) -> F) -> Result<T> {
        let inner = &self.client.inner;
        let _permit = if self.long_lived { None } else { inner.in_flight.acquire().await.ok() };
        let first = inner.preferred.load(Relaxed);
        let mut result = Err(Error::Unreachable("the connection has no address".to_owned()));
        for offset in 0..inner.endpoints.len() {
            let position = (first + offset) % inner.endpoints.len();
            result = match self.attempt(&inner.endpoints[position]).await {
                Ok(response) => accept(response).await,
                Err(error) => Err(error),
            };
            METRICS.nomad_requests.get_or_create(&[("endpoint", self.name), ("result", label(&result))]).inc();
            let blames_server = |error: &&Error| {
                error.is_outage() && **error != Error::NotServing(Lack::PathToNode) && !self.is_relayed
            };
            let Some(outage) = result.as_ref().err().filter(blames_server) else { break };
            let next = (position + 1) % inner.endpoints.len();
            let _ = inner.preferred.compare_exchange(position, next, Relaxed, Relaxed);
            // A write that may have happened is never sent twice.
            if self.writes && !outage.had_no_effect() {
                break;
            }
        }
        result
    }

    async fn attempt(&self, endpoint: &Endpoint) -> Result<Response> {
        if self.writes {
            self.client.inner.leader_guard.check().map_err(Error::Unreachable)?;
        }
        let url = format!("{}/v1/{}", endpoint.base.as_str().trim_end_matches('/'), self.path);
        let mut request = endpoint.http.request(self.method.clone(), url).query(&self.query);
        if let Some(timeout) = self.timeout {
            request = request.timeout(timeout);
        }
        request = match &self.body {
            Some(Payload::Json(body)) => request.header(CONTENT_TYPE, "application/json").body(body.clone()),
            Some(Payload::Stream(open)) => request.body(open()),
            None => request,
        };
        let response = request.send().await.map_err(|error| {
            let never_sent = error.is_connect();
            let cause = format!("{} did not answer: {}", endpoint.address, transport_cause(error));
            if never_sent { Error::Unreachable(cause) } else { Error::Unanswered(cause) }
        })?;

        let headers = response.headers();
        if headers.contains_key("X-Nomad-Index") {
            endpoint.is_nomad.store(true, Relaxed);
        }
        if response.status().is_success() || self.also_success == Some(response.status().as_u16()) {
            return Ok(response);
        }
        // A proxy in front of Nomad has errors of its own. Nomad's are plain text and carry `Vary`.
        let plain = headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"text/plain"));
        let from_nomad = plain && headers.contains_key(VARY) && endpoint.is_nomad.load(Relaxed);
        let status = response.status().as_u16();
        let (body, _reservation) = read(response, ERROR).await?;
        let needs = match self.query.iter().find(|(name, value)| *name == "namespace" && value != "*") {
            Some((_, namespace)) => format!("{} in Nomad namespace {namespace:?}", self.needs),
            None => self.needs.to_owned(),
        };
        Err(match String::from_utf8_lossy(&body) {
            body if status == 404 && self.absent.contains(&body.trim()) => Error::NotFound,
            body if self.is_mostly_refused && from_nomad && status == 500 => {
                Error::classify_refusal(&body, self.writes, &needs)
            }
            body => Error::classify(status, &body, from_nomad, &needs),
        })
    }
}

async fn read(response: Response, size: Size) -> Result<(Vec<u8>, Reservation)> {
    let too_large = || Error::Unanswered(format!("the reply is larger than the limit of {} MiB", size.most >> 20));
    read_up_to(response, size).await?.ok_or_else(too_large)
}

async fn read_up_to(mut response: Response, size: Size) -> Result<Option<(Vec<u8>, Reservation)>> {
    let broken = |error| Error::Unanswered(format!("the reply broke off: {}", transport_cause(error)));
    let (mut body, mut reservation) = (Vec::new(), Reservation::default());
    while let Some(chunk) = tokio::select! {
        biased;
        chunk = response.chunk() => chunk.map_err(broken)?,
        () = reservation.overstay() => return Err(Error::Unanswered("a large reply stalled, and held up others".to_owned())),
    } {
        if body.len() + chunk.len() > size.most {
            return Ok(None);
        }
        reservation.cover(body.len() + chunk.len(), size.large).await;
        body.extend_from_slice(&chunk);
    }
    Ok(Some((body, reservation)))
}

pub(super) fn transport_cause(error: reqwest::Error) -> String {
    if error.is_timeout() { "timed out".to_owned() } else { causes(&error.without_url()) }
}

// serde's own message would quote the body.
pub(super) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|_| not_nomad())
}

pub(super) fn not_nomad() -> Error {
    Error::Unanswered("the reply is not from Nomad; check the address".to_owned())
}

fn label<T>(result: &Result<T>) -> &'static str {
    match result {
        Ok(_) => "ok",
        Err(Error::NotFound) => "not_found",
        Err(Error::Raced) => "conflict",
        Err(Error::Denied(_) | Error::RegistrationDisabled) => "denied",
        Err(Error::Rejected(_) | Error::Failed(_) | Error::AclDisabled | Error::JobTooLarge) => "rejected",
        Err(Error::Unreachable(_) | Error::NotServing(_) | Error::Internal(_) | Error::Unanswered(_)) => "unavailable",
    }
}
